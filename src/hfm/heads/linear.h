#pragma once

#include <span>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/heads/examples.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// One linear function of the features' values (not of their stored bytes) for each class.
struct LinearFunctions {
  std::vector<float> weights;  ///< classes × cells.
  std::vector<float> bias;

  /// As `head/weights` and `head/bias`.
  Bundle arrays() const;
};

struct LinearFit {
  LinearFunctions all;
  LinearFunctions trial;  ///< From the examples that are not held out.
};

/// Least squares against 0.9 for an example's class and 0.1 for the others; clutter has 0.1 for all. The ridge term is
/// `ridge` times the mean squared norm of the centred features. Collective; every rank gets the result.
/// The trial reads only the first `trial_cells` cells; at 0 there is none.
/// `targets`, a row for each example, take the place of the labels: there is then a function for each of their columns.
/// Zeros among them cost nothing.
LinearFit fit_linear(const Context& context, const Examples& examples, double ridge, size_t trial_cells,
                     std::span<const float> targets = {});

}  // namespace hfm
