#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "hfm/arrays/store.h"
#include "hfm/files/files.h"

namespace hfm {

/// The names of a store's files begin so.
constexpr std::string_view kStagePrefix = "stage-";

/// A store in memory and in a folder, which any number of processes may share. Each forgets what was used longest ago
/// once it passes its limit in bytes. A stage that is quicker to compute than to write stays in memory only,
/// unless another process is waiting for it.
std::unique_ptr<Store> bounded_store(Path folder, uint64_t folder_limit, uint64_t memory_limit);

}  // namespace hfm
