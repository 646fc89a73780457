#pragma once

#include <optional>

#include "hfm/detect/calibration.h"
#include "hfm/detect/peak_rescorer.h"
#include "hfm/detect/scanner.h"

namespace hfm {

/// The thesis's detector: a last layer of linear functions over one patch, and its peaks at each scale. The default
/// detectors of releases 0.1 and 0.2 are of this kind too, with a rescorer. Any thread may use it.
class PeakDetector {
 public:
  /// Adds the linear functions to a detector's arrays.
  static void save(const LinearFunctions& functions, Shape window, Bundle& bundle);
  /// Refuses arrays that are missing, or do not suit the network.
  PeakDetector(const Network& network, const DetectorSettings& settings, const Bundle& arrays, size_t classes,
               int tile);

  /// As in `Detector`.
  std::vector<Detection> find(const Image& scene, const Scales& scales, const Image* attention) const;
  Features responses(const Image& scene, double scale) const;

 private:
  std::optional<Level> level_for(const Image& scene, double scale) const;
  std::vector<Detection> find_at(const Level& level, Shape scene, const Image* attention) const;

  DetectorSettings settings_;
  Calibration calibration_;
  Scanner scanner_;
  std::optional<PeakRescorer> rescorer_;
  double least_peak_ = 0;  ///< Lower peaks are not rescored.
};

}  // namespace hfm
