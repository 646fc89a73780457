#pragma once

#include <utility>

#include "hfm/base/settings.h"

namespace hfm {

enum class ClutterKind { none, synthetic, photographs };
enum class MaskKind { alpha, threshold, oval, none };

/// The settings in `[views]`.
struct ViewSettings {
  int count = 2000;
  double rotate = 10, scale = 0.1, shift = 5, shear = 0, elastic = 0, noise = 10;
  ClutterKind clutter = ClutterKind::none;
  MaskKind mask = MaskKind::alpha;
  int threshold = 10;
  bool mirror = false;
  int turns = 1;
  double lighting = 0;

  bool distorts() const {
    return rotate > 0 || scale > 0 || shift > 0 || shear > 0 || elastic > 0 || noise > 0 || lighting > 0;
  }
  /// Whether a view is always the image as it is.
  bool is_plain() const { return !distorts() && clutter == ClutterKind::none && copies() == 1; }
  /// The symmetries of a view, with that which changes nothing.
  size_t copies() const { return size_t(turns) * (mirror ? 2 : 1); }
  /// Whether one of them mirrors, and by how many degrees it turns.
  std::pair<bool, int> symmetry(size_t copy) const {
    return {mirror && copy % 2 == 1, int(mirror ? copy / 2 : copy) * 360 / turns};
  }

  /// The same masks, with no distortion, noise or clutter.
  ViewSettings clean() const {
    return {.count = count, .rotate = 0, .scale = 0, .shift = 0, .noise = 0, .mask = mask, .threshold = threshold};
  }

  void declare(Settings& settings) {
    settings.whole("count", count, 0, 100000000, "How many views are made; 0 chooses from the images");
    settings.real("rotate", rotate, 0, 180, "Largest turn either way, in degrees");
    settings.real("scale", scale, 0, 0.9, "Largest change of size either way, as a share");
    settings.real("shift", shift, 0, 8192, "Largest shift along each axis, in pixels");
    settings.real("shear", shear, 0, 0.9, "Largest slant, and change of proportions, as a share");
    settings.real("elastic", elastic, 0, 100, "Standard deviation of smooth local bending, in pixels");
    settings.real("noise", noise, 0, 65025, "Variance of Gaussian noise, on the scale of 0 to 255");
    settings.choice("clutter", clutter, {"none", "synthetic", "photographs"},
                    "What lies behind an object's mask; `clutter` names the photographs");
    settings.choice("mask", mask, {"alpha", "threshold", "oval", "none"}, "Where an object's outline comes from");
    settings.whole("threshold", threshold, 0, 254,
                   "With a threshold or oval mask, brighter pixels belong to the object");
    settings.real("lighting", lighting, 0, 4, "Light from a random side darkens the far edge by up to e to this power");
    settings.flag("mirror", mirror, "Whether views are also mirrored from left to right");
    settings.whole("turns", turns, 1, 24, "Views are also turned by each multiple of 360 degrees over this");
  }
};

}  // namespace hfm
