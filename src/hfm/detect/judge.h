#pragma once

#include <span>

#include "hfm/detect/peaks.h"
#include "hfm/heads/kernel_map.h"
#include "hfm/heads/linear.h"

namespace hfm {

/// A kernel head that looks again at the few windows where the linear functions peak. It scores each class, and says
/// where the object lies from the window.
class Judge {
 public:
  /// The outputs after those for the classes. The first is 1 on an object and falls to 0 beside it; the others are that
  /// times the object's offset, as shares of the patch, and times the logarithms of its size over the patch's.
  enum Output : size_t { kFit, kAcross, kDown, kWidth, kHeight, kPlaceOutputs };

  /// Adds the arrays of a judge to those of a detector.
  static void save(const Features& centres, float width, const LinearFunctions& functions, Bundle& bundle);
  static bool is_in(const Bundle& bundle);
  /// Refuses arrays that do not suit `space`.
  Judge(const Bundle& bundle, const FeatureSpace& space);

  /// A find for each peak, in the pixels that `planes` come from. It uses this rank's threads.
  std::vector<Detection> finds(const Grid& grid, const Features& planes, std::span<const Peak> peaks) const;

 private:
  struct Opinion;
  std::vector<Opinion> opinions(const Grid& grid, const Features& planes, std::span<const Spot> spots) const;
  void judge_some(const Grid& grid, const Features& planes, std::span<const Peak> peaks, Detection* finds) const;

  size_t classes_;
  KernelMap map_;
  PackedRows weights_;
  std::vector<float> bias_;
};

}  // namespace hfm
