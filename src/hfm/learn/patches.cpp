#include "hfm/learn/patches.h"

namespace hfm {
namespace {

template <class Number>
void cut_patch_of(const Features& input, Shape patch, Random& random, float* out) {
  const Shape whole = input.shape;
  const auto* cells = reinterpret_cast<const Number*>(input.row(random.below(input.rows)));
  const auto corner = [&](int extent) {
    return extent < patch.width ? (extent - patch.width) / 2 : int(random.below(size_t(extent - patch.width) + 1));
  };
  const int left = corner(whole.width), top = corner(whole.height);
  for (int plane = 0; plane < patch.planes; ++plane, cells += whole.plane_cells()) {
    for (int y = top; y < top + patch.height; ++y) {
      for (int x = left; x < left + patch.width; ++x) {
        const bool inside = y >= 0 && y < whole.height && x >= 0 && x < whole.width;
        *out++ = inside ? float(cells[size_t(y) * size_t(whole.width) + size_t(x)]) : 0;
      }
    }
  }
}

}  // namespace

void cut_random_patch(const Features& input, Shape patch, Random& random, float* out) {
  (input.encoding == Encoding::real ? cut_patch_of<float> : cut_patch_of<uint8_t>)(input, patch, random, out);
}

}  // namespace hfm
