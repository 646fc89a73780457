#pragma once

#include <utility>
#include <vector>

namespace hfm {

/// How well probabilities hold, in up to ten bins of equal count.
struct Reliability {
  std::vector<double> probabilities, accuracies;  ///< Each bin's means.
  double error = 0;                               ///< The expected calibration error.
};

/// Takes each answer's probability, and whether it was right.
Reliability reliability_of(std::vector<std::pair<float, bool>> answers);

}  // namespace hfm
