#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/data/image_pass.h"
#include "hfm/detect/detector.h"
#include "hfm/detect/scoring.h"
#include "hfm/model/model.h"

namespace hfm {

/// The model's detector, for single scenes. Refuses a model that has none.
Detector detector_of(const Model& model);
/// How scenes are read for a model: at their own size.
InputSettings scene_input(const Model& model);

struct DetectOptions {
  std::optional<double> threshold;     ///< For every class. Otherwise each has the model's.
  std::optional<Scales> scales;        ///< Otherwise the model's.
  std::shared_ptr<const Truth> truth;  ///< Optional.
  MatchRule match;
  SharedSource attention;  ///< Optional: one map for all images, or one for each, named alike.
  SideOutputs side;
};

/// Where the detections that reach their thresholds go, surest first. All of it is optional.
struct DetectionSink {
  /// Rank 0 hands it each readable image, in the source's order.
  std::function<void(size_t image, Shape shape, std::span<const Detection>)> take;
  /// The rank that has searched some images hands it those at once, for work that ranks should divide.
  std::function<void(std::span<const size_t> images, std::span<const std::vector<Detection>>)> after_search;
  /// Whether what `after_search` did for an image in an earlier run is still there.
  std::function<bool(size_t image)> still_done;
};

struct DetectResult {
  ImageCount count;
  double threshold = 0;                   ///< The one that was given, or the model's for all classes together.
  std::vector<double> thresholds;         ///< Those that were used, for each of the model's labels.
  size_t detections = 0;                  ///< Those that reach them.
  std::vector<size_t> of_label;           ///< The same for each of the model's labels.
  std::optional<DetectionScores> scores;  ///< With the truth: over all detections, whatever the thresholds.
  std::vector<std::pair<size_t, Detection>> first;  ///< On rank 0: the first few detections, each with its image.

  /// `images`, `unreadable`, `detections`, `threshold`; with the truth also `objects`, the average precisions, and at
  /// the thresholds `precision`, `recall` and `f1`.
  nlohmann::ordered_json measures() const;
};

/// Finds and names objects in every image of a source. Collective; every rank gets the result.
DetectResult detect(const Context& context, const Source& source, const Model& model, const DetectOptions& options,
                    const DetectionSink& sink = {});

}  // namespace hfm
