#pragma once

#include "hfm/base/random.h"
#include "hfm/image/image.h"

namespace hfm {

/// Where an object lies on a field.
struct FieldPlace {
  int right = 0, down = 0;  ///< From the centre, in pixels.
  double octaves = 0;       ///< The logarithm of its enlargement, to base 2.

  /// Uniform within ± each range.
  static FieldPlace draw(int shift, double octaves, Random& random);
};

/// `object`, made `width` pixels wide and then placed, on a field of one grey level. What lies outside the field is cut
/// off.
Image on_field(const Image& object, Shape field, uint8_t background, int width, FieldPlace placement);

}  // namespace hfm
