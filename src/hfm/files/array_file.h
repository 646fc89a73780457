#pragma once

#include "hfm/arrays/array_reader.h"
#include "hfm/files/files.h"

namespace hfm {

/// Whether the path is that of a `.npz` file, or of a file, plain or packed, that begins as `.npy` or IDX does.
bool is_array_file(const Path& path);

enum class ArrayUse { items, labels };

/// A `.npy` or IDX file, plain or packed, or a member of a `.npz` file, named as in set.npz:x_train. It needs no name
/// if it alone has the shape for its `use`. Nothing is mapped or kept in memory. Refuses a file that is no array, or is
/// shorter than its header says.
ArrayReader open_array(const Path& path, ArrayUse use = ArrayUse::items);

}  // namespace hfm
