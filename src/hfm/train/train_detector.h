#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/synth/box.h"
#include "hfm/train/train.h"

namespace hfm {

struct TrainDetectorResult {
  Model model;
  ImageCount count;
  size_t objects = 0;  ///< How many views of objects it learned from.
  /// The average precision at IoU 0.5 of a trial detector, on scenes made from `held_out` objects that it never saw.
  std::optional<double> estimated_average_precision;
  size_t held_out = 0;

  /// `images`, `unreadable`, `classes`, `views`, `threshold`, `scales`, and the estimate if there is one.
  nlohmann::ordered_json measures() const;
  /// A few lines for people.
  std::string summary() const;
};

/// Learns to find the objects that the images of `source` show, or with `boxes` those that are marked in them.
/// `options.recipe` is one for a detector (see `make_recipe`). Collective; every rank gets the result.
TrainDetectorResult train_detector(const Context& context, const SharedSource& source, const TrainOptions& options,
                                   const std::shared_ptr<const Truth>& boxes = nullptr);

}  // namespace hfm
