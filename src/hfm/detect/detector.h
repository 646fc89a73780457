#pragma once

#include <variant>

#include "hfm/detect/peak_detector.h"
#include "hfm/detect/window_detector.h"

namespace hfm {

/// Finds objects in scenes, by whichever design its arrays are of. Any thread may use it.
class Detector {
 public:
  /// Refuses arrays that are missing, or do not suit the network.
  Detector(const Network& network, const DetectorSettings& settings, const Bundle& arrays, size_t classes,
           int tile = kTileSide);

  const Calibration& calibration() const { return calibration_; }

  /// All the detections whatever their score, surest first, with this rank's threads. The scene has the colours of the
  /// network's input. `attention` is a grey map of any size, stretched over the scene, that multiplies the scores.
  std::vector<Detection> find(const Image& scene, const Scales& scales, const Image* attention = nullptr) const;
  /// Those that reach their classes' thresholds, at the scales that training chose.
  std::vector<Detection> find(const Image& scene) const;

  /// The linear functions over the scene at one scale: a real plane for each class, empty if the scene is too small.
  Features responses(const Image& scene, double scale = 1) const;

 private:
  Calibration calibration_;
  size_t classes_;
  std::variant<PeakDetector, WindowDetector> design_;
};

/// The detections that reach the threshold of their class.
std::vector<Detection> accepted(std::span<const Detection> detections, std::span<const double> thresholds);

}  // namespace hfm
