#pragma once

#include <optional>

#include "hfm/detect/material.h"

namespace hfm {

struct FittedDetector {
  Bundle arrays;
  size_t objects = 0;  ///< Views of objects that it learned from.
  /// At IoU 0.5, of a trial without the held-out exemplars, on new scenes of those. Nothing if none is held out.
  std::optional<double> average_precision;
};

struct DetectorCourse {
  const Network& network;
  const DetectorSettings& settings;
  const Material& material;
  ViewSettings views;  ///< With a count.
  Clutter clutter;
  uint64_t seed = 1;
};

/// Fits the linear functions and the judge, and chooses the threshold. Collective; every rank gets the result.
FittedDetector fit_detector(const Context& context, const DetectorCourse& course);

}  // namespace hfm
