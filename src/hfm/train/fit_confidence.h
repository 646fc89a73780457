#pragma once

#include "hfm/train/fit_and_test.h"

namespace hfm {

/// What a model's exemplars are taken from.
struct ExemplarSource {
  const Source& source;
  const TrainingItems& items;
  std::span<const Image> images;  ///< Of the items; empty keeps no pictures.
  const Examples& examples;
  /// The item that each run of examples shows, with the runs all of one length. One past the items is no item.
  std::span<const size_t> shown;
};

/// Chooses the exemplars, and calibrates probabilities and novelty on the `scores` of the `tests`. Collective.
SharedConfidence fit_confidence(const Context& context, const ExemplarSource& training, const TestRows& tests,
                                const Scores& scores, bool scores_are_held_out = true);

}  // namespace hfm
