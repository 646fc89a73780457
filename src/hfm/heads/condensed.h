#pragma once

#include "hfm/heads/nearest.h"

namespace hfm {

/// A class's distance matrix is held whole, so no more of its examples than this are clustered.
constexpr size_t kMostClusteredInClass = 4096;

/// Condensed units: starting from one cluster for each class, the largest is split until there are `count`, or only
/// equal examples are left together, and the means are kept. Collective; the same for any number of ranks.
Units condensed_units(const Context& context, const Examples& examples, size_t count);

}  // namespace hfm
