#pragma once

#include "hfm/detect_training/box_sizes.h"
#include "hfm/detect_training/validation.h"

namespace hfm {

struct WindowTraining {
  const Network& network;
  const DetectorSettings& settings;
  const TrainingScenes& scenes;
  const WindowPlan& plan;
  const std::vector<std::string>& labels;
  size_t windows = 0;  ///< How many to take on and around objects. All the other counts follow from it.
  unsigned flips = 0;
  uint64_t seed = 1;
};

/// Fits a first detector to windows on the objects and at random, and the final one also to the windows that the first
/// proposes. Each fold is searched by a detector fitted without it, for the thresholds and the estimate.
/// Collective; every rank gets the result.
FittedDetector fit_window_detector(const Context& context, const WindowTraining& training);

}  // namespace hfm
