#include "synth/field.h"

#include <algorithm>
#include <cmath>

namespace hfm {

Placement Placement::draw(int shift, double octaves, Random& random) {
  const auto offset = [&] { return int(std::lround(shift * random.uniform(-1, 1))); };
  return {offset(), offset(), octaves * random.uniform(-1, 1)};
}

Image on_field(const Image& object, Shape field, int width, Placement placement) {
  const double factor = std::exp2(placement.octaves) * width / object.shape.width;
  const auto scaled = [factor](int side) { return std::max(1, int(std::lround(side * factor))); };
  const Image sized = resized(object, scaled(object.shape.width), scaled(object.shape.height));
  const int left = (field.width - sized.shape.width) / 2 + placement.right;
  const int top = (field.height - sized.shape.height) / 2 + placement.down;
  const int first = std::max(left, 0);
  const int columns = std::min(left + sized.shape.width, field.width) - first;
  Image image(field);
  for (int plane = 0; plane < field.planes && columns > 0; ++plane) {
    for (int y = std::max(top, 0); y < std::min(top + sized.shape.height, field.height); ++y) {
      std::copy_n(sized.plane(plane) + ptrdiff_t{y - top} * sized.shape.width + (first - left), columns,
                  image.plane(plane) + ptrdiff_t{y} * field.width + first);
    }
  }
  return image;
}

}  // namespace hfm
