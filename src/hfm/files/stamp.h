#pragma once

#include <cstdint>

#include "hfm/files/files.h"

namespace hfm {

/// A number that changes when a file does: from its size and time, or from all its bytes. 0 for a missing file.
uint64_t file_stamp(const Path& path, bool by_content);

}  // namespace hfm
