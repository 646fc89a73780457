#pragma once

#include <span>
#include <vector>

#include "base/random.h"
#include "learn/learn_settings.h"

namespace hfm {

/// V ≈ WH. All matrices are stored column after column.
struct Factors {
  std::vector<float> w;  ///< The length of a column of V × components.
  std::vector<float> h;  ///< Components × the columns of V.
  double error = 0;      ///< ‖V − WH‖² as a share of ‖V‖².
};

/// Non-negative matrix factorisation with sparseness constraints (Hoyer 2004). `v` has columns of `length` values,
/// none negative and not all 0. It uses this rank's threads, and gives the same bytes for any number of them.
Factors nmfsc(std::span<const float> v, size_t length, size_t components, const LearnSettings& settings,
              Random& random);

/// Moves `values` to the nearest non-negative vector with this L2 norm and sparseness (0 is flat, 1 a single peak).
void project_to_sparseness(std::span<float> values, double norm, double sparseness);

}  // namespace hfm
