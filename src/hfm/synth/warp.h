#pragma once

#include <array>

#include "hfm/base/random.h"
#include "hfm/image/image.h"
#include "hfm/synth/view_settings.h"

namespace hfm {

/// How an object lies on a canvas. By default their centres meet, and nothing changes.
struct Pose {
  static constexpr int kKnots = 4;

  double angle = 0;                                       ///< Clockwise, in degrees.
  double scale = 1;                                       ///< Above 1 enlarges.
  double slant = 0;                                       ///< Horizontal shear.
  double stretch = 1;                                     ///< Widens by this factor, and flattens likewise.
  double x = 0, y = 0;                                    ///< The shift, in the canvas's pixels.
  bool bent = false;                                      ///< Whether `bend` counts.
  std::array<float, size_t{2} * kKnots * kKnots> bend{};  ///< Local shifts, x and y, on a grid over the canvas.
  bool mirrored = false;

  /// With one of the symmetries of `settings`.
  Pose with_symmetry(const ViewSettings& settings, size_t copy) const;
  /// Uniform within the limits of `settings`, with any of their symmetries.
  static Pose random(const ViewSettings& settings, Random& random);
};

/// Lays `object` over the planes in `canvas` through its mask, by bilinear interpolation in integers.
/// An object without a mask is reflected at its borders, and so covers the canvas.
void draw_object(const Image& object, const Pose& pose, Shape shape, uint8_t* canvas);

/// The place from 0 to `count` − 1 that shows at `place` when a row is mirrored at both ends, over and over.
inline int reflected(int place, int count) {
  if (place >= 0 && place < count) return place;
  const int folded = (place < 0 ? -place - 1 : place) % (2 * count);
  return folded < count ? folded : 2 * count - 1 - folded;
}

}  // namespace hfm
