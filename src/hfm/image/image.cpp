#include "hfm/image/image.h"

#include <algorithm>

namespace hfm {

void lay_on(Image& image, uint8_t level) {
  if (image.mask.empty() || image.behind == level) return;
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    uint8_t* pixels = image.plane(plane);
    for (size_t i = 0; i < image.mask.size(); ++i) {
      const auto shown = [clear = 255 - image.mask[i]](int behind) { return (behind * clear + 127) / 255; };
      pixels[i] = uint8_t(std::clamp(pixels[i] - shown(image.behind) + shown(level), 0, 255));
    }
  }
  image.behind = level;
}

}  // namespace hfm
