#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/data/image_pass.h"
#include "hfm/data/source.h"
#include "hfm/detect/detector.h"
#include "hfm/detect/scoring.h"
#include "hfm/model/model.h"
#include "hfm/outputs/output.h"

namespace hfm {

struct DetectOptions {
  std::optional<double> threshold;     ///< Otherwise the model's.
  std::optional<Scales> scales;        ///< Otherwise the model's.
  std::shared_ptr<const Truth> truth;  ///< Optional.
  MatchRule match;
  SharedSource attention;  ///< Optional: one map for all images, or one for each, named alike.
  Destination output;      ///< Optional: CSV, or COCO JSON if the name ends in ".json".
  Destination drawings;    ///< Optional: a folder for the images with their finds drawn.
};

struct DetectResult {
  ImageCount count;
  double threshold = 0;
  size_t detections = 0;                            ///< Those that reach the threshold.
  std::vector<size_t> of_label;                     ///< The same for each of the model's labels.
  std::optional<DetectionScores> scores;            ///< With the truth: over all peaks, whatever the threshold.
  std::vector<std::pair<size_t, Detection>> first;  ///< On rank 0: the first few detections, each with its image.

  /// `images`, `unreadable`, `detections`, `threshold`; with the truth also `objects`, `average_precision`,
  /// `lenient_average_precision`, `mean_average_precision` (over classes), and at the threshold `precision`, `recall`.
  nlohmann::ordered_json measures() const;
};

/// The model's detector, for single scenes. Refuses a model that has none.
Detector detector_of(const Model& model);
/// How scenes are read for a model: at their own size.
InputSettings scene_input(const Model& model);

/// Finds and names objects in every image of a source. Collective; every rank gets the result.
DetectResult detect(const Context& context, const Source& source, const Model& model, const DetectOptions& options);

}  // namespace hfm
