#pragma once

#include "hfm/base/error.h"

namespace hfm::cli {

/// From now on TERM, INT and USR1 ask for a stop instead of ending the process. A second INT ends it.
void catch_stop_signals();

/// Whether this process was asked to stop.
bool stop_requested();

/// How a stopped process ends: with status 75 if it saved work, and otherwise as if the signal had ended it.
Failure stop_as_failure();

}  // namespace hfm::cli
