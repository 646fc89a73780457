#pragma once

#include <span>

namespace hfm {

/// Moves `values` to the nearest non-negative vector with this L2 norm and sparseness (0 is flat, 1 a single peak).
void project_to_sparseness(std::span<float> values, double norm, double sparseness);

}  // namespace hfm
