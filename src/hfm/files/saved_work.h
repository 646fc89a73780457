#pragma once

#include "hfm/files/files.h"

// Whether this process has saved something from which a later run goes on: a piece, a stage or a cell. Without that,
// repeating a run that was stopped gains nothing.

namespace hfm {

/// Any thread may call it.
void record_saved_work();
bool has_saved_work();

/// The first `record_saved_work` will make this file, which tells a batch script even if the process is then killed.
void mark_saved_work_with(Path file);

}  // namespace hfm
