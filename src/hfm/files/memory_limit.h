#pragma once

#include "hfm/parallel/context.h"

namespace hfm {

/// This process's share of the machine's memory, or of its control group's limit (which is how Slurm and containers set
/// one), and no more than `ulimit -v`.
MemoryLimit memory_limit(int ranks_on_node = 1);

}  // namespace hfm
