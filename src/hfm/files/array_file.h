#pragma once

#include "hfm/arrays/array_reader.h"
#include "hfm/files/files.h"

namespace hfm {

/// Whether a file, plain or gzip, begins as a `.npy` or IDX file does. False for a folder, or a path that does not
/// exist.
bool is_array_file(const Path& path);

/// A `.npy` or IDX file, plain or gzip. Nothing is mapped or kept in memory. Refuses a file that is no array, or is
/// shorter than its header says.
ArrayReader open_array(const Path& path);

}  // namespace hfm
