#pragma once

#include <optional>

#include "hfm/detect/detector.h"
#include "hfm/detect/scoring.h"
#include "hfm/detect_training/training_scenes.h"

namespace hfm {

/// Average precision at IoU 0.5, on scenes that the detectors of the folds never saw.
struct DetectorEstimate {
  struct Class {
    size_t label = 0, objects = 0;
    double average_precision = 0;
  };
  double pooled = 0;
  size_t scenes = 0;
  std::vector<Class> classes;  ///< Those that those scenes hold; never none.

  /// Nothing if no object was held out.
  static std::optional<DetectorEstimate> of(const DetectionScores& scores, const std::vector<std::string>& labels);
  double mean() const;
  size_t objects() const;
};

/// A detector as training leaves it.
struct FittedDetector {
  Bundle arrays;
  size_t views = 0;  ///< Views of objects, or windows on them, that it learned from.
  std::optional<DetectorEstimate> estimate;

  /// All of it as arrays, for a store, and back.
  Bundle packed() &&;
  static FittedDetector unpacked(Bundle bundle);
};

/// Searches each test scene at `scales` with the detector of its fold, or with the only one. Collective.
DetectionScores validate(const Context& context, const TrainingScenes& scenes, std::span<const Detector> detectors,
                         const std::vector<std::string>& labels, Scales scales);

/// Sets the thresholds of the best F1. They suit scenes with `sparser` times the false alarms for each object.
/// A class with few objects in `scores` keeps near the threshold of all together.
void choose_thresholds(const DetectionScores& scores, const std::vector<std::string>& labels, double sparser,
                       Calibration& calibration);

/// Synthetic scenes are more crowded than most.
constexpr double kSparserThanSynthetic = 5;

}  // namespace hfm
