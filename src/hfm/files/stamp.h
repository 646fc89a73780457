#pragma once

#include <sys/stat.h>

#include <cstdint>

#include "hfm/files/files.h"

namespace hfm {

/// A number for fingerprints that changes when a file does: from its size and time, or from all its bytes. 0 for a
/// missing file. Under an InputWatch the file becomes an input, and the watch keeps the fraction of the time's second.
uint64_t file_stamp(const Path& path, bool by_content);

/// A number that changes whenever a file is written or replaced, even if its time is set back. No copy has the same.
/// 0 for a missing file.
uint64_t file_version(const Path& path);
uint64_t file_version(const struct stat& status);

}  // namespace hfm
