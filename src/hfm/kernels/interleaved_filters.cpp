#include <algorithm>
#include <cmath>

#include "hfm/base/error.h"
#include "hfm/kernels/graded.h"
#include "hfm/kernels/rounding.h"

namespace hfm {

InterleavedFilters::InterleavedFilters(Shape profile_shape, std::span<float> weights, std::span<const float> bias,
                                       Encoding input_encoding)
    : shape(profile_shape),
      input(input_encoding),
      count(weights.size() / shape.cells()),
      padded_count(round_up(count, kBlock)),
      row_words(divide_up(size_t(shape.width) * size_t(shape.planes), sizeof(int32_t))),
      input_step(float(input == Encoding::pixel ? 2 * scale_of(input) : scale_of(input))) {
  if (shape.cells() > INT32_MAX / (INT8_MAX * INT8_MAX)) {
    refuse("profiles of {}×{}×{} cells are too large", shape.planes, shape.height, shape.width);
  }
  const size_t profile_words = row_words * size_t(shape.height);
  for (size_t word = 1; word <= profile_words; ++word) ends_row.push_back(word % row_words == 0 ? 1 : 0);
  words.resize(padded_count * profile_words);
  scales.resize(padded_count);
  offsets.resize(padded_count);
  std::ranges::fill(words, 0);
  std::ranges::fill(scales, 0);
  std::ranges::fill(offsets, -1e30F);  // The padding never wins.
  for (size_t index = 0; index < count; ++index) {
    const std::span<float> profile = weights.subspan(index * shape.cells(), shape.cells());
    const double largest = largest_weight(profile), levels = levels_of(profile, largest, INT8_MAX);
    const std::vector<int> rounded = round_profile(shape, profile, largest, levels);
    scales[index] = float(largest / levels * input_step);
    offsets[index] = bias.empty() ? 0 : bias[index];
    int32_t* const first = &words[index / kBlock * kBlock * profile_words + index % kBlock];
    for (size_t cell = 0; cell < shape.cells(); ++cell) {
      const size_t plane = cell / shape.plane_cells(), y = cell % shape.plane_cells() / size_t(shape.width);
      const size_t byte = cell % size_t(shape.width) * size_t(shape.planes) + plane;
      reinterpret_cast<int8_t*>(first + (y * row_words + byte / 4) * kBlock)[byte % 4] = int8_t(rounded[cell]);
    }
  }
}

}  // namespace hfm
