#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/detect_training/validation.h"
#include "hfm/train/train.h"

namespace hfm {

struct TrainDetectorResult {
  Model model;
  ImageCount count;
  size_t views = 0;  ///< How many views of objects it learned from.
  std::optional<DetectorEstimate> estimate;
  bool estimate_is_real = false;  ///< Whether that is on the user's scenes, and not on synthetic ones.
  size_t held_out = 0;            ///< The real scenes, or the objects in synthetic ones, that it rests on.
  std::string flips;              ///< The ways in which it also learned mirror images.

  /// `images`, `unreadable`, `classes`, `views`, `threshold`, `class_thresholds`, `scales`, and any estimate.
  nlohmann::ordered_json measures() const;
  /// A few lines for people.
  std::string summary() const;
};

/// Learns to find the objects that the images of `source` show, or with `boxes` those that are marked in them.
/// `options.recipe` is one for a detector (see `make_recipe`). Collective; every rank gets the result.
TrainDetectorResult train_detector(const Context& context, const SharedSource& source, const TrainOptions& options,
                                   const std::shared_ptr<const Truth>& boxes = nullptr);

}  // namespace hfm
