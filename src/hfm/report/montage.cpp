#include "hfm/report/montage.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace hfm {
namespace {

constexpr uint8_t kMontageLine = 150;
constexpr int kMostProfileColumns = 32;

Image weights_tile(const float* weights, Shape shape, float largest) {
  constexpr std::array<float, 3> kPositive = {178, 24, 43}, kNegative = {33, 102, 172};
  Image tile({3, shape.height, shape.width});
  for (size_t cell = 0; cell < shape.plane_cells(); ++cell) {
    const float strength = largest > 0 ? std::abs(weights[cell]) / largest : 0;
    for (int channel = 0; channel < 3; ++channel) {
      const float full = (weights[cell] > 0 ? kPositive : kNegative)[size_t(channel)];
      tile.plane(channel)[cell] = uint8_t(std::lround(std::lerp(255.0F, full, strength)));
    }
  }
  return tile;
}

}  // namespace

Image montage(std::span<const Image> tiles, int columns, int zoom) {
  Shape most;
  for (const Image& tile : tiles) {
    most = {std::max(most.planes, tile.shape.planes), std::max(most.height, tile.shape.height),
            std::max(most.width, tile.shape.width)};
  }
  if (most.cells() == 0) return {};
  const int count = int(tiles.size());
  if (columns == 0) columns = count <= 8 ? count : int(std::ceil(std::sqrt(2.0 * count * most.height / most.width)));
  columns = std::min(columns, count);
  const int step_x = most.width * zoom + 1, step_y = most.height * zoom + 1;
  Image whole({most.planes, divide_up(count, columns) * step_y + 1, columns * step_x + 1});
  std::ranges::fill(whole.pixels, kMontageLine);
  for (int index = 0; index < count; ++index) {
    const Image& tile = tiles[size_t(index)];
    const int left = index % columns * step_x + 1, top = index / columns * step_y + 1;
    for (int plane = 0; plane < most.planes; ++plane) {
      for (int y = 0; y < tile.shape.height * zoom; ++y) {
        const uint8_t* from =
            tile.plane(std::min(plane, tile.shape.planes - 1)) + ptrdiff_t{y / zoom} * tile.shape.width;
        uint8_t* to = whole.plane(plane) + ptrdiff_t{top + y} * whole.shape.width + left;
        for (int x = 0; x < tile.shape.width * zoom; ++x) to[x] = from[x / zoom];
      }
    }
  }
  return whole;
}

Image profiles_picture(const Profiles& profiles, int zoom) {
  if (profiles.weights.empty()) return {};
  const int planes = profiles.shape.planes, columns = std::min(profiles.count, kMostProfileColumns);
  // Bands of `columns` profiles, with an empty row of tiles between them.
  const int band_rows = planes == 1 ? 1 : planes + 1;
  std::vector<Image> tiles;
  for (int index = 0; index < profiles.count; ++index) {
    float largest = 0;
    for (const float weight : std::span(profiles.profile(index), profiles.shape.cells())) {
      largest = std::max(largest, std::abs(weight));
    }
    for (int plane = 0; plane < planes; ++plane) {
      const int place = (index / columns * band_rows + plane) * columns + index % columns;
      tiles.resize(std::max(tiles.size(), size_t(place) + 1));
      tiles[size_t(place)] =
          weights_tile(profiles.profile(index) + size_t(plane) * profiles.shape.plane_cells(), profiles.shape, largest);
    }
  }
  return montage(tiles, planes == 1 ? 0 : columns, zoom);
}

Image planes_picture(const Features& features, size_t row, int zoom) {
  std::vector<float> values(features.shape.cells());
  if (values.empty()) return {};
  features.values(row, values.data());
  const bool real = features.encoding == Encoding::real;
  const float low = real ? std::ranges::min(values) : 0, high = real ? std::ranges::max(values) : 1;
  std::vector<Image> tiles(size_t(features.shape.planes), Image({1, features.shape.height, features.shape.width}));
  auto value = values.begin();
  for (Image& tile : tiles) {
    for (uint8_t& pixel : tile.pixels)
      pixel = uint8_t(std::lround(255 * (*value++ - low) / (high > low ? high - low : 1)));
  }
  return montage(tiles, 0, zoom);
}

Image evidence_picture(const Image& image, const Features& evidence) {
  constexpr float kStrongestTint = 0.6F;
  constexpr std::array<float, 3> kFor{255, 40, 0}, kAgainst{0, 110, 255};
  const std::span<const float> values(evidence.real_row(0), image.shape.plane_cells());
  const float largest = std::max({std::ranges::max(values), -std::ranges::min(values), 1e-20F});
  Image picture({3, image.shape.height, image.shape.width});
  for (size_t pixel = 0; pixel < values.size(); ++pixel) {
    float gray = 0;
    for (int plane = 0; plane < image.shape.planes; ++plane)
      gray += float(image.plane(plane)[pixel]) / float(image.shape.planes);
    const float tint = kStrongestTint * std::abs(values[pixel]) / largest;
    for (int plane = 0; plane < 3; ++plane) {
      picture.plane(plane)[pixel] =
          uint8_t(std::lerp(gray, (values[pixel] > 0 ? kFor : kAgainst)[size_t(plane)], tint));
    }
  }
  const int zoom = std::max(1, 384 / std::max(image.shape.width, image.shape.height));
  return resized(picture, zoom * image.shape.width, zoom * image.shape.height);
}

}  // namespace hfm
