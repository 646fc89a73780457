#include "hfm/learn/wiring.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/random.h"
#include "hfm/network/layer_pass.h"

namespace hfm {

void Wiring::pool(const float* responses, float* signature) const {
  std::fill_n(signature, cells, 0);
  for (size_t simple = 0; simple < cell_of.size(); ++simple) {
    if (const int cell = cell_of[simple]; cell != kUnwired)
      signature[cell] = std::max(signature[cell], responses[simple]);
  }
}

Patterns::Patterns(const Layer& templates, int primal, double noise, uint64_t seed) : field_(templates.output) {
  const Profiles& all = templates.profiles.front();
  const Shape patch = all.shape;
  // The canvas has room for every position that overlaps the pattern.
  const Shape size{patch.planes, 3 * patch.height - 2, 3 * patch.width - 2};
  const LayerPass pass(templates, {size, Encoding::activity, 1, {{0, 0, size.width, size.height}}});
  std::vector<uint8_t> canvas(size.cells());
  const PlaneView view{canvas.data(), size, size_t(size.width), size.plane_cells()};
  responses_ = Features(pass.output_shape(), Encoding::real, size_t(all.count) * kVariants);

  pass.run(view, responses_.row(0), false);
  for (size_t plane = 0; plane < size_t(primal); ++plane) {
    blank_.push_back(responses_.real_row(0)[plane * responses_.shape.plane_cells()]);
  }
  for (size_t row = 0; row < responses_.rows; ++row) {
    Random random(seed, "patterns", row);
    const float* weight = all.profile(int(row / kVariants));
    for (int cell = 0; cell < int(patch.cells()); ++cell) {
      const int plane = cell / int(patch.plane_cells());
      const int y = cell / patch.width % patch.height + patch.height - 1;
      const int x = cell % patch.width + patch.width - 1;
      const double value = std::clamp(weight[cell] + noise * random.normal(), 0.0, 1.0);
      canvas[size_t(plane * size.height + y) * size_t(size.width) + size_t(x)] = uint8_t(std::lround(127 * value));
    }
    pass.run(view, responses_.row(row), false);
  }
}

size_t Patterns::position(Place place) const {
  return size_t(field_.scales[place.scale].y + place.y) * size_t(field_.shape.width) + size_t(place.x);
}

std::vector<Patterns::Answer> Patterns::answers(int pattern, size_t variant) const {
  const Shape shape = responses_.shape;
  const float* response = responses_.real_row(size_t(pattern) * kVariants + variant);
  std::vector<Answer> found;
  for (int plane = 0; plane < primal(); ++plane) {
    for (int y = 0; y < shape.height; ++y) {
      for (int x = 0; x < shape.width; ++x, ++response) {
        if (*response > blank(plane)) {
          found.push_back({plane, x - shape.width / 2, y - shape.height / 2, *response - blank(plane)});
        }
      }
    }
  }
  return found;
}

size_t Patterns::simple_cell(const Answer& answer, Place place) const {
  const Window scale = field_.scales[place.scale];
  place.x += answer.right;
  place.y += answer.down;
  if (place.x < 0 || place.y < 0 || place.x >= scale.width || place.y >= scale.height) return SIZE_MAX;
  return size_t(answer.plane) * field_.shape.plane_cells() + position(place);
}

}  // namespace hfm
