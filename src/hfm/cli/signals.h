#pragma once

namespace hfm::cli {

/// From now on TERM, INT and USR1 ask for a stop instead of ending the process. A second INT ends it.
void catch_stop_signals();

/// Whether this process was asked to stop.
bool stop_requested();

}  // namespace hfm::cli
