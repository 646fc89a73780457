#pragma once

// Probabilities from held-out scores: a softmax of a weighted sum of a few signals.

#include <span>
#include <vector>

#include "hfm/heads/scores.h"

namespace hfm {

/// Replaces the values by probabilities that are proportional to their exponentials.
void softmax(std::span<float> values);

struct SoftmaxFit {
  std::vector<double> weights;  ///< One for each signal; none is negative.
  double noise = 0;             ///< The share of labels that were changed at random to another.

  /// The probability of each class for one row of the signals.
  void probabilities(std::span<const Scores> signals, size_t row, std::span<float> out) const;
  /// The chance that a label is wrong, where its class has this probability.
  double chance_wrong(double probability, size_t classes) const;
};

struct SoftmaxOptions {
  double noise = 0;
  bool fits_noise = false;
  /// How firmly the weights are held near 0, which keeps them finite where no row is mistaken.
  double penalty = 0.1;
};

/// The likeliest weights for the rows' labels. Rows with the label −1 are left out, and of very many a sample is taken.
SoftmaxFit fit_softmax(std::span<const Scores> signals, std::span<const int> labels,
                       const SoftmaxOptions& options = {});

}  // namespace hfm
