#pragma once

#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/sweep/plan.h"
#include "hfm/sweep/run_folder.h"

namespace hfm {

/// Computes those of the cells at `indices` that the folder lacks, and saves each at once. A cell that fails is
/// reported and recorded, and the others go on. Returns how many of the plan's cells this call worked out. Collective.
size_t compute_cells(const Context& context, const Plan& plan, const std::vector<size_t>& indices,
                     const RunFolder& folder, Store& store);

}  // namespace hfm
