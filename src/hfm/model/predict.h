#pragma once

#include <cmath>
#include <functional>
#include <optional>
#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/data/image_pass.h"
#include "hfm/model/model.h"

namespace hfm {

/// The probabilities and the novelty are NaN for a model with no `confidence`.
struct Answer : Prediction {
  struct RunnerUp {
    int label = 0;
    float probability = NAN;
  };

  float probability = NAN, novelty = NAN;
  std::vector<RunnerUp> runners_up;  ///< The next best classes, in order.
};

/// The answers for features of the head's layer, with the `top` classes of each. It uses this rank's threads.
std::vector<Answer> answers_for(const Model& model, const Features& features, size_t top = 1);

struct PredictOptions {
  std::string title = "classifying images";  ///< Shown with the progress.
  size_t top = 1;                            ///< How many classes each answer names, if there are as many.
  Store* store = nullptr;                    ///< Optional: shares the features with other calls.
  SideOutputs side;
};

/// Rank 0 hands it the answer for each readable item, in the source's order.
using PredictionSink = std::function<void(size_t item, const Answer&)>;

/// Classifies every item of a source. Collective.
ImageCount predict(const Context& context, const Source& source, const Model& model, const PredictOptions& options,
                   const PredictionSink& sink);

/// The same into memory, on rank 0. An item that could not be read has no answer.
std::vector<std::optional<Answer>> predict(const Context& context, const Source& source, const Model& model);

/// A row for each item, which holds NaN if the item could not be read.
struct ClassScores {
  Scores scores;
  Scores probabilities;  ///< Has no rows if the model has no `confidence`.
};
/// Every class's score and probability, on rank 0. Collective.
ClassScores class_scores(const Context& context, const Source& source, const Model& model);

/// Refuses a model that has no classifier, or cannot read the source.
void check_classifiable(const Source& source, const Model& model);

}  // namespace hfm
