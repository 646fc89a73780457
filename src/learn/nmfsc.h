#pragma once

#include <vector>

#include "base/random.h"
#include "kernels/products.h"
#include "learn/learn_settings.h"

namespace hfm {

/// V ≈ WH, one component after the other.
struct Factors {
  std::vector<float> w;  ///< The columns of W.
  std::vector<float> h;  ///< The rows of H.
};

/// Non-negative matrix factorisation with sparseness constraints (Hoyer 2004). `columns` are those of V, in seven
/// bits, with 127 for 1. It uses this rank's threads, and gives the same bytes for any number of them.
Factors nmfsc(const Rows& columns, size_t components, const LearnSettings& settings, Random& random);

}  // namespace hfm
