#pragma once

#include <vector>

#include "hfm/base/random.h"
#include "hfm/kernels/products.h"
#include "hfm/learn/learn_settings.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// V ≈ WH, one component after the other.
struct Factors {
  std::vector<float> w;  ///< The columns of W.
  std::vector<float> h;  ///< The rows of H, with 0 where another rank did the work.
};

/// Non-negative matrix factorisation with sparseness constraints (Hoyer 2004). `columns` are those of V, in seven
/// bits, with 127 for 1. Ranks and threads divide the columns, and any numbers of them give the same bytes.
/// Collective; every rank gives the same arguments, and gets W.
Factors nmfsc(const Rows& columns, size_t components, const LearnSettings& settings, Random& random,
              const Group& group = {});

}  // namespace hfm
