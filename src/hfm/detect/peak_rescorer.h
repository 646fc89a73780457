#pragma once

#include <span>

#include "hfm/detect/kernel_head.h"
#include "hfm/detect/peaks.h"

namespace hfm {

/// The kernel head of the default detectors that releases 0.1 and 0.2 stored. It scores the windows where the linear
/// functions peak again, and says where the object lies from each.
class PeakRescorer {
 public:
  static bool is_in(const Bundle& bundle);
  /// Refuses arrays that do not suit `space`.
  PeakRescorer(const Bundle& bundle, const FeatureSpace& space);

  /// A detection for each peak, in the pixels that `planes` come from. It uses this rank's threads.
  std::vector<Detection> rescore(const Grid& grid, const Features& planes, std::span<const Peak> peaks) const;

 private:
  /// The outputs after those for the classes. The first is 1 on an object and falls to 0 beside it; the others are that
  /// times the object's offset, as shares of the patch, and times the logarithms of its size over the patch's.
  enum Output : size_t { kFit, kAcross, kDown, kWidth, kHeight, kPlaceOutputs };
  struct Estimate;

  std::vector<Estimate> estimates(const Grid& grid, const Features& planes, std::span<const Spot> spots) const;
  void rescore_some(const Grid& grid, const Features& planes, std::span<const Peak> peaks, Detection* found) const;

  size_t classes_;
  KernelHead head_;
};

}  // namespace hfm
