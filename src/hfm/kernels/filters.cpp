#include "hfm/kernels/filters.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/error.h"
#include "hfm/kernels/isa.h"
#include "hfm/kernels/rounding.h"

namespace hfm {
namespace {

constexpr double kLargestSum = 2147483647;

std::vector<Cover> covers_of(const Filters& filters, std::span<const int> weights, double input_levels) {
  const Shape shape = filters.shape;
  const auto [least, most] = std::ranges::minmax(weights);
  const bool activities = filters.input == Encoding::activity;
  // Without byte dots, the product of two pairs of bytes saturates unless the cells keep to seven bits.
  const bool bytes = activities || (filters.input == Encoding::pixel && has_byte_dots() && !filters.needs_energy() &&
                                    std::max(-least, most) <= INT8_MAX);
  std::vector<Cover> covers{Cover(shape, weights, bytes ? 4 : 2, false)};
  // A sliding cover has no packed planes of the input itself, which a patch's energy needs.
  if (shape.height == 1 || filters.needs_energy()) return covers;
  const int gap = widest_gap_in_columns(shape, weights);
  if (activities && has_byte_dots() && gap <= INT8_MAX) {
    covers.emplace_back(shape, weights, 4, true);
  } else if (gap <= INT16_MAX && 2 * input_levels <= INT16_MAX) {
    covers.emplace_back(shape, weights, 2, true);
  }
  return covers;
}

}  // namespace

Filters::Filters(Shape profile_shape, std::span<float> weights, std::span<const float> bias, Cell cell_kind,
                 Encoding input_encoding, double input_bound)
    : shape(profile_shape), count(int(weights.size() / shape.cells())), cell(cell_kind), input(input_encoding) {
  // Inputs and weights are as fine as they can be while no sum overflows.
  const double room = kLargestSum / double(shape.cells());
  const double input_levels =
      input == Encoding::real ? std::floor(std::min(32767.0, std::sqrt(room))) : std::round(1 / scale_of(input));
  const double finest = std::floor(std::min(input == Encoding::activity ? 127.0 : 32767.0, room / input_levels));
  if (finest < (needs_energy() ? std::min(input_levels, 255.0) : 15)) {
    refuse("profiles of {}×{}×{} cells are too large", shape.planes, shape.height, shape.width);
  }
  const double unit = input_bound / input_levels;
  const double spread = 2.0 * shape.height * shape.width / 16;  // 2(n/4)² of an rbf cell.
  input_step = float(unit);
  energy_scale = float(unit * unit / (cell == Cell::rbf ? spread : 1));

  std::vector<int> integers;
  for (size_t index = 0; index < size_t(count); ++index) {
    const std::span<float> profile = weights.subspan(index * shape.cells(), shape.cells());
    // Templates share the steps of the activities that they were cut from, which keeps their distances exact.
    const double largest =
        std::max(largest_weight(profile), cell == Cell::rbf && input == Encoding::activity ? 1.0 : 0.0);
    const double levels = levels_of(profile, largest, finest);
    const std::vector<int> rounded = round_profile(shape, profile, largest, levels);
    integers.insert(integers.end(), rounded.begin(), rounded.end());
    double magnitudes = 0;
    double squares = 0;
    for (const float weight : profile) {
      magnitudes += std::abs(weight);
      squares += double(weight) * weight;
    }
    const double added = bias.empty() ? 0 : bias[index];
    scales.push_back(float(largest / levels * unit * (cell == Cell::rbf ? 2 / spread : 1)));
    if (cell == Cell::rbf || !bias.empty()) offsets.push_back(float(cell == Cell::rbf ? -squares / spread : added));
    if (!needs_energy()) bound = std::max(bound, magnitudes * input_bound + std::abs(added));
  }
  covers = covers_of(*this, integers, input_levels);
}

}  // namespace hfm
