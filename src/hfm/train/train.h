#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/arrays/store.h"
#include "hfm/data/image_pass.h"
#include "hfm/data/source.h"
#include "hfm/model/model.h"
#include "hfm/train/estimate.h"

namespace hfm {

struct TrainOptions {
  Recipe recipe;
  uint64_t seed = 1;
  /// Photographs to lay the views over. If null, `recipe.views.clutter` decides.
  SharedSource clutter;
  /// Whether to estimate the accuracy and calibrate probabilities and novelty. Labels and scores do not depend on it.
  bool estimate = true;
  bool keeps_pictures = true;  ///< Whether the model holds small pictures of its exemplars, for reports.
  Store* store = nullptr;      ///< Optional: shares the stages with other calls. Null on all ranks or on none.
  /// Whether the store gets the images and the features too. They are large, and only other calls would gain by them.
  bool stores_data = true;
  SideOutputs side;
  /// Optional: a pretrained network's, in place of an HFM that is learned.
  SharedExtractor extractor;

  Store* data_store() const { return stores_data ? store : nullptr; }
};

struct TrainResult {
  Model model;
  ImageCount count;
  size_t used = 0;  ///< The images that were read: of a large source, no more than the views can show.
  size_t views = 0;
  /// With leave-group-out, every item whose class has a second group; with a trial fit, the share `head.holdout`.
  HeldOut held_out;
  std::optional<AccuracyEstimate> estimate;

  /// `images`, `unreadable`, `classes`, `views`, `units`, and the estimate if there is one.
  nlohmann::ordered_json measures() const;
};

/// Views, profiles, features, head. Collective; every rank gets the result.
/// With the head `none` it learns the network alone, and needs no labels.
TrainResult train(const Context& context, const SharedSource& source, const TrainOptions& options);

}  // namespace hfm
