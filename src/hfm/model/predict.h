#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/data/image_pass.h"
#include "hfm/model/model.h"

namespace hfm {

struct PredictOptions {
  std::string title = "classifying images";  ///< Shown with the progress.
  Store* store = nullptr;                    ///< Optional: shares the features with other calls.
  SideOutputs side;
};

/// Rank 0 hands it the answer for each readable item, in the source's order.
using PredictionSink = std::function<void(size_t item, const Prediction&)>;

/// Classifies every item of a source. Collective.
ImageCount predict(const Context& context, const Source& source, const Model& model, const PredictOptions& options,
                   const PredictionSink& sink);

/// The same into memory, on rank 0. An item that could not be read has no answer.
std::vector<std::optional<Prediction>> predict(const Context& context, const Source& source, const Model& model);

/// Refuses a model that has no classifier, or cannot read the source.
void check_classifiable(const Source& source, const Model& model);

}  // namespace hfm
