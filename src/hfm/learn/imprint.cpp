#include "hfm/learn/imprint.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "hfm/base/error.h"
#include "hfm/base/random.h"
#include "hfm/base/vectors.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr int kTriesForFull = 100, kTriesForAny = 2000;

/// The positions at which some plane is active. A template of mostly blank ones would answer best to a blank field.
size_t filled_positions(std::span<const float> cells, Shape shape) {
  std::vector<bool> filled(shape.plane_cells());
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    if (cells[cell] != 0) filled[cell % filled.size()] = true;
  }
  return size_t(std::ranges::count(filled, true));
}

void cut_template(const Features& input, Window scale, Shape shape, Random& random, float* out) {
  const size_t row = random.below(input.rows);
  const size_t top = size_t(scale.y) + random.below(size_t(scale.height - shape.height) + 1);
  const size_t left = size_t(scale.x) + random.below(size_t(scale.width - shape.width) + 1);
  const auto unit = float(scale_of(input.encoding));
  for (size_t plane = 0; plane < size_t(shape.planes); ++plane) {
    for (size_t y = top; y < top + size_t(shape.height); ++y) {
      const size_t first = plane * input.shape.plane_cells() + y * size_t(input.shape.width) + left;
      for (size_t cell = first; cell < first + size_t(shape.width); ++cell) {
        *out++ = input.encoding == Encoding::real ? input.real_row(row)[cell] : float(input.row(row)[cell]) * unit;
      }
    }
  }
}

}  // namespace

Profiles imprint(const LayerSettings& layer, int number, const Features& input, const std::vector<Window>& scales,
                 uint64_t seed) {
  const Shape shape{input.shape.planes, layer.size, layer.size};
  const auto fitting = size_t(std::ranges::count_if(
      scales, [&](Window scale) { return scale.width >= layer.size && scale.height >= layer.size; }));
  if (fitting == 0) {
    refuse(
        "layer{0} has templates of {1}×{1} cells, but its input is only {2}×{3}; raise input.width and "
        "input.height, or lower layer{0}.size or layer{0}.sizes",
        number, layer.size, scales.front().width, scales.front().height);
  }
  if (input.rows == 0) refuse("layer {} has no images to cut templates from", number);
  require_memory(12.0 * double(shape.cells()) * layer.planes, fmt::format("layer {}", number), "lower its planes");
  Profiles templates(layer.planes, shape);
  for (int index = 0; index < templates.count; ++index) {
    Random random(seed, fmt::format("templates {} {}", number, layer.size), uint64_t(index));
    const std::span<float> weights(templates.profile(index), shape.cells());
    std::vector<float> candidate(shape.cells());
    size_t most = 0;
    for (int tries = 0; tries < (most == 0 ? kTriesForAny : kTriesForFull) && most < shape.plane_cells(); ++tries) {
      cut_template(input, scales[random.below(fitting)], shape, random, candidate.data());
      if (const size_t filled = filled_positions(candidate, shape); filled > most) {
        most = filled;
        std::ranges::copy(candidate, weights.begin());
      }
    }
    if (most == 0) refuse("layer {} has nothing to cut templates from: the images are blank", number);
    if (layer.cell != Cell::rbf && number == 1) remove_mean(weights);
    if (layer.cell != Cell::rbf) to_unit_norm(weights);
  }
  return templates;
}

Features random_dots(Shape shape, size_t count, uint64_t seed) {
  Features images(shape, Encoding::pixel, count);
  for (size_t index = 0; index < count; ++index) {
    Random random(seed, "dots", index);
    uint8_t* pixels = images.row(index);
    std::fill_n(pixels, shape.plane_cells(), 0);
    const int side = std::min({1 + int(random.below(4)), shape.width, shape.height});
    const double covered = random.uniform(0.05, 0.5);
    for (int dot = int(covered * double(shape.plane_cells()) / (side * side)); dot >= 0; --dot) {
      const size_t top = random.below(size_t(shape.height - side) + 1);
      const size_t left = random.below(size_t(shape.width - side) + 1);
      for (size_t y = top; y < top + size_t(side); ++y) std::fill_n(pixels + y * size_t(shape.width) + left, side, 255);
    }
    for (size_t plane = 1; plane < size_t(shape.planes); ++plane) {
      std::copy_n(pixels, shape.plane_cells(), pixels + plane * shape.plane_cells());
    }
  }
  return images;
}

Profiles hmax_gabors(int orientations, Shape shape) {
  const double side = shape.width;
  const double sigma = 4.5128 * side / 11;
  const double wavelength = 5.641 * side / 11;
  Profiles gabors(orientations, shape);
  for (int index = 0; index < orientations; ++index) {
    const double angle = std::numbers::pi * index / orientations;
    const std::span<float> weights(gabors.profile(index), shape.cells());
    for (size_t cell = 0; cell < weights.size(); ++cell) {
      const int row = int(cell) / shape.width % shape.height;
      const double x = int(cell) % shape.width - (side - 1) / 2;
      const double y = row - (side - 1) / 2;
      const double u = x * std::cos(angle) + y * std::sin(angle);
      const double v = y * std::cos(angle) - x * std::sin(angle);
      if (std::hypot(x, y) > side / 2) continue;
      weights[cell] = float(std::exp(-(u * u + 0.09 * v * v) / (2 * sigma * sigma)) *
                            std::cos(2 * std::numbers::pi * u / wavelength));
    }
    standardise(weights);
  }
  return gabors;
}

}  // namespace hfm
