#include "hfm/report/pictures.h"

#include <algorithm>

namespace hfm {

std::map<size_t, Image> read_pictures(const Source& source, std::vector<size_t> indices, const InputSettings& input) {
  constexpr double kLongestSide = 128;
  std::map<size_t, Image> images;
  for (const size_t index : indices) images[index];
  indices.clear();
  for (const auto& entry : images) indices.push_back(entry.first);
  source.read(indices, input.at_own_size(Color::rgb), [&](size_t place, Image image) {
    const double shrink = std::min(1.0, kLongestSide / std::max(image.shape.width, image.shape.height));
    image.mask.clear();
    images.at(indices[place]) =
        resized(image, std::max(1, int(image.shape.width * shrink)), std::max(1, int(image.shape.height * shrink)));
  });
  return images;
}

}  // namespace hfm
