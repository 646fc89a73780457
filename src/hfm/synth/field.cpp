#include "hfm/synth/field.h"

#include <algorithm>
#include <cmath>

namespace hfm {

FieldPlace FieldPlace::draw(int shift, double octaves, Random& random) {
  const auto offset = [&] { return int(std::lround(shift * random.uniform(-1, 1))); };
  return {offset(), offset(), octaves * random.uniform(-1, 1)};
}

Image on_field(const Image& object, Shape field, uint8_t background, int width, FieldPlace placement) {
  const double factor = std::exp2(placement.octaves) * width / object.shape.width;
  const auto scaled = [factor](int side) { return std::max(1, int(std::lround(side * factor))); };
  const Image sized = resized(object, scaled(object.shape.width), scaled(object.shape.height));
  const int left = (field.width - sized.shape.width) / 2 + placement.right;
  const int top = (field.height - sized.shape.height) / 2 + placement.down;
  Image image(field);
  std::ranges::fill(image.pixels, background);
  for (int plane = 0; plane < field.planes; ++plane) {
    for (int y = std::max(top, 0); y < std::min(top + sized.shape.height, field.height); ++y) {
      for (int x = std::max(left, 0); x < std::min(left + sized.shape.width, field.width); ++x) {
        const auto from = size_t(y - top) * size_t(sized.shape.width) + size_t(x - left);
        const int behind = sized.mask.empty() ? 0 : background * (255 - sized.mask[from]) / 255;
        image.plane(plane)[y * field.width + x] = uint8_t(std::min(255, sized.plane(plane)[from] + behind));
      }
    }
  }
  return image;
}

}  // namespace hfm
