#pragma once

#include <optional>

#include "hfm/detect/judge.h"
#include "hfm/detect/scales.h"
#include "hfm/detect/scanner.h"

namespace hfm {

/// The numbers that training chooses for a detector, besides its weights.
struct Calibration {
  double object_width = 0, object_height = 0;  ///< The trained size, which is scale 1.
  Scales scales;                               ///< Those to search unless told.
  double least_peak = 0;                       ///< Lower peaks are not worth the judge's time.
  double threshold = 0;

  void save(Bundle& bundle) const;
  static Calibration load(const Bundle& bundle);
};

/// Adds the linear functions to a detector's arrays.
void save_linear_functions(const LinearFunctions& functions, Shape window, Bundle& bundle);

/// Finds objects in scenes. Any thread may use it.
class Detector {
 public:
  /// Refuses arrays that are missing, or do not suit the network.
  Detector(const Network& network, const DetectorSettings& settings, const Bundle& arrays, int classes,
           int tile = kTileSide);

  const Calibration& calibration() const { return calibration_; }

  /// All the finds whatever their score, surest first, with this rank's threads. The scene has the colours of the
  /// network's input. `attention` is a grey map of any size, stretched over the scene, that multiplies the scores.
  std::vector<Detection> find(const Image& scene, const Scales& scales, const Image* attention = nullptr) const;
  /// The finds that reach the threshold, at the scales that training chose.
  std::vector<Detection> find(const Image& scene) const;

  /// The last layer for the scene at one scale: a real plane for each class. No cells if the scene is too small.
  Features responses(const Image& scene, double scale = 1) const;

 private:
  std::optional<Level> level_for(const Image& scene, double scale) const;
  std::vector<Detection> find_at(const Level& level, Shape scene, const Image* attention) const;

  DetectorSettings settings_;
  Calibration calibration_;
  Scanner scanner_;
  std::optional<Judge> judge_;
};

}  // namespace hfm
