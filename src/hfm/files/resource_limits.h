#pragma once

#include "hfm/parallel/context.h"

namespace hfm {

/// This process's share of the machine's memory, or of its control group's limit (which is how Slurm and containers set
/// one), and no more than `address_space_left`.
MemoryLimit memory_limit(int ranks_on_node = 1);

/// The bytes that `ulimit -v` and `ulimit -d` let this process map beyond those that it has. Infinite without them.
double address_space_left();

/// How many cores' worth of time the control group grants, as on login nodes and in containers. May be infinite.
double processor_quota();

}  // namespace hfm
