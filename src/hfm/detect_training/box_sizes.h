#pragma once

// What follows from the sizes of the training boxes.

#include "hfm/data/source.h"
#include "hfm/detect/detector_settings.h"
#include "hfm/detect/proposer.h"

namespace hfm {

/// All of a window detector that is settled before any image is read.
struct WindowPlan {
  Calibration calibration;  ///< Without thresholds.
  WindowLayout layout;
  std::vector<Anchor> anchors;
};

std::vector<Detection> all_boxes(const Truth& truth);
/// Refuses a box that lies mostly outside its image.
void require_within(const Source& source, size_t image, const Box& box, Shape shape);

/// A size with the proportions of `width` to `height` that suits the default network, unless `input` has one.
InputSettings with_patch_size(InputSettings input, double width, double height);
/// The median size and the usual scales of some boxes. Where `input` gives no size, it gets one of their proportions.
Calibration calibration_for(std::span<const Detection> boxes, InputSettings& input);

/// Turns the few boxes that are far smaller than the rest, such as slips of the mouse, into ignored ones, and counts
/// them.
size_t ignore_stray_boxes(Truth& truth);

/// Every label must have a box. A size in `input` is that at which the median box is read; otherwise it gets one.
WindowPlan plan_for_boxes(const Truth& truth, InputSettings& input, const DetectorSettings& settings, uint64_t seed);
/// For objects that are all laid into scenes at the size of `patch`.
WindowPlan plan_for_patch(const Calibration& calibration, Shape patch, size_t classes,
                          const DetectorSettings& settings);

}  // namespace hfm
