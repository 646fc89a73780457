#pragma once

namespace hfm {

/// From now on TERM, INT and USR1 ask for a stop instead of ending the process. A second INT ends it.
void catch_stop_signals();

/// Whether this process was asked to stop. Ranks must agree on it before they act: see `Group::any`.
bool stop_requested();

/// Throws Stopped if this process was asked to stop. For long loops inside a piece.
void stop_if_requested();

}  // namespace hfm
