#pragma once

#include <vector>

#include "heads/examples.h"
#include "parallel/group.h"

namespace hfm {

/// One linear function of the features' values (not of their stored bytes) for each class.
struct LinearFunctions {
  std::vector<float> weights;  ///< classes × cells.
  std::vector<float> bias;
};

/// Least squares against 0.9 for an example's class and 0.1 for the others; clutter has 0.1 for all. The ridge term is
/// `ridge` times the mean squared norm of the centred features. Collective; every rank gets the result.
LinearFunctions fit_linear_functions(const Group& group, const Examples& examples, double ridge = 1);

}  // namespace hfm
