#pragma once

// The head's fit, its held-out answers and the confidence that follows from them, for images and vectors alike.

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

/// Gives the images, all of one size, of some of the training items.
using PictureReader = std::function<std::vector<Image>(std::span<const size_t> items)>;

/// What a model's exemplars are taken from.
struct ExemplarSource {
  const Source& source;
  const TrainingItems& items;
  PictureReader pictures;  ///< Optional.
  const Examples& examples;
  /// The item that each run of examples shows, with the runs all of one length. One past the items is no item.
  std::span<const size_t> shown;
};

/// Chooses the exemplars, and calibrates probabilities and novelty on the `scores` of the `tests`. Collective.
SharedConfidence fit_confidence(const Context& context, const ExemplarSource& training, const TestRows& tests,
                                const Scores& scores, bool scores_are_held_out = true);

}  // namespace hfm
