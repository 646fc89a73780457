#pragma once

// The head's fit and its held-out answers, for images and vectors alike.

#include "hfm/train/train.h"

namespace hfm {

/// The items that training read.
struct TrainingItems {
  std::span<const size_t> indices;  ///< Their places in the source.
  std::span<const int> labels;
  const Groups& groups;
};

/// Rows that stand for what the model will meet, none of which the fit that scores them has seen.
struct TestRows {
  Examples examples;
  std::vector<size_t> items;  ///< The training item that each shows.
};

/// Fits the head of `result.model`, and fills in its held-out scores and estimate. A head that leaves groups out scores
/// the tested examples of `grouping`, which are then the `tests`. Any other scores those with a trial fit.
/// Collective.
void fit_and_test(const Context& context, const TrainingItems& items, const Examples& examples,
                        const Grouping& grouping, const TestRows& tests, TrainResult& result);

/// The scores of all the examples. Collective; every rank gets them.
Scores scores_of(const Context& context, const Head& head, const Examples& examples);

}  // namespace hfm
