#include "hfm/synth/dead_leaves.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace hfm {
namespace {

constexpr double kLargestLeaf = 100;  // radius in pixels
constexpr double kLeafLayers = 2.5;   // how often a pixel is covered, on average

struct Leaf {
  double x, y;
  double half_height, half_width;  // the width is that of the middle row
  double slant;
  std::array<uint8_t, 3> shade;
};

void draw_leaf(const Leaf& leaf, Image& image) {
  const int top = std::max(0, int(std::ceil(leaf.y - leaf.half_height)));
  const int bottom = std::min(image.shape.height - 1, int(std::floor(leaf.y + leaf.half_height)));
  for (int y = top; y <= bottom; ++y) {
    const double down = (y - leaf.y) / leaf.half_height, middle = leaf.x + leaf.slant * (y - leaf.y);
    const double half = leaf.half_width * std::sqrt(std::max(0.0, 1 - down * down));
    const int left = std::max(0, int(middle - half + 1)), right = std::min(image.shape.width, int(middle + half + 1));
    for (int plane = 0; plane < image.shape.planes && left < right; ++plane) {
      std::memset(image.plane(plane) + size_t(y) * size_t(image.shape.width) + left, leaf.shade[size_t(plane)],
                  size_t(right - left));
    }
  }
}

/// A lens's blur: weights 1, 6, 1 over neighbours that lie `step` apart.
void soften(std::vector<uint8_t>& pixels, size_t step) {
  const std::vector<uint8_t> sharp = pixels;
  const uint8_t* __restrict in = sharp.data();
  uint8_t* __restrict out = pixels.data();
  for (size_t i = step; i + step < sharp.size(); ++i)
    out[i] = uint8_t((in[i - step] + 6 * in[i] + in[i + step] + 4) >> 3);
}

}  // namespace

Image dead_leaves(Shape shape, Random& random) {
  // Photographs differ in how busy, how bright and how strong in contrast they are, and so do these.
  const double smallest = random.uniform(1.2, 4), brightness = random.uniform(70, 170);
  const double contrast = random.uniform(25, 128), colourful = shape.planes == 1 ? 0 : random.uniform(5, 50);
  Image image(shape);
  std::ranges::fill(image.pixels, uint8_t(brightness));
  const double margin = kLargestLeaf / 4;
  const double area = (shape.width + 2 * margin) * (shape.height + 2 * margin);
  for (double covered = 0; covered < kLeafLayers * area;) {
    // The density of radii falls with their cube, which makes the picture look the same at any scale.
    const double radius = 1 / std::sqrt(random.uniform(1 / (kLargestLeaf * kLargestLeaf), 1 / (smallest * smallest)));
    const double stretch = random.uniform(1, 2), flat = random.below(2) == 0 ? stretch : 1 / stretch;
    Leaf leaf{random.uniform(-margin, shape.width + margin), random.uniform(-margin, shape.height + margin),
              radius / flat, radius * flat, random.uniform(-1, 1) * flat};
    const double grey = brightness + random.uniform(-contrast, contrast);
    for (uint8_t& shade : leaf.shade)
      shade = uint8_t(std::clamp(grey + random.uniform(-colourful, colourful), 0.0, 255.0));
    draw_leaf(leaf, image);
    covered += 3.14 * radius * radius;
  }
  soften(image.pixels, 1);
  soften(image.pixels, size_t(shape.width));
  return image;
}

}  // namespace hfm
