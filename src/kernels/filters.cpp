#include "kernels/filters.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace hfm {
namespace {

constexpr double kLargestSum = 2147483647;

/// Rounds so that the sum stays as near as it can: a profile of zero mean then still ignores flat areas.
void round_keeping_sum(std::span<const float> weights, double step, std::span<int> out) {
  std::vector<double> loss(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    out[i] = int(std::lround(weights[i] / step));
    loss[i] = weights[i] / step - out[i];
  }
  const long missing = std::lround(std::accumulate(loss.begin(), loss.end(), 0.0));
  const int direction = missing > 0 ? 1 : -1;
  for (long left = std::labs(missing); left > 0; --left) {
    const auto worst = direction > 0 ? std::ranges::max_element(loss) : std::ranges::min_element(loss);
    out[size_t(worst - loss.begin())] += direction;
    *worst -= direction;
  }
}

/// Covers a profile with few words: planes in full words first, and the planes left over with their neighbours along
/// a row, or down a column where the row has run out. Returns the cell of the profile for each part of each tap's
/// word, or −1.
std::vector<int> lay_out_taps(Filters& filters) {
  const Shape shape = filters.shape;
  const int bits = 32 / filters.cells_in_word();
  std::vector<int> cells;
  const auto add_sheet = [&](int first, int planes, int y_run, int x_run, Range columns) {
    if (columns.size() == 0) return;
    std::vector<Slot>& sheet = filters.sheets.emplace_back();
    for (int i = 0; i < filters.cells_in_word(); ++i) {
      sheet.push_back({first + i % planes, i / planes % y_run, i / planes % x_run});
    }
    for (int y = 0; y < shape.height; y += y_run) {
      for (int x = int(columns.begin); x < int(columns.end); x += x_run) {
        uint32_t used = 0;
        for (size_t i = 0; i < sheet.size(); ++i) {
          const bool inside = y + sheet[i].y < shape.height;
          cells.push_back(inside ? (sheet[i].plane * shape.height + y + sheet[i].y) * shape.width + x + sheet[i].x
                                 : -1);
          if (inside) used |= ((1U << bits) - 1) << (i * size_t(bits));
        }
        filters.taps.push_back({int(filters.sheets.size()) - 1, y, x, int32_t(used)});
      }
    }
  };
  for (int first = 0, planes = filters.cells_in_word(); first < shape.planes; first += planes) {
    while (first + planes > shape.planes) planes /= 2;
    const int run = filters.cells_in_word() / planes;
    const auto whole_runs = size_t(shape.width - shape.width % run);
    add_sheet(first, planes, 1, run, {0, whole_runs});
    add_sheet(first, planes, run, 1, {whole_runs, size_t(shape.width)});
  }
  return cells;
}

std::vector<int> safe_runs(std::span<const int32_t> words, size_t profiles) {
  std::vector<int> runs{0};
  std::vector<int> reach(4 * profiles);  // For each profile: both halves of the word, upwards and downwards.
  const auto add_tap = [&](size_t first) {
    for (size_t part = 0; part < 4 * profiles; ++part) {
      const int weight = int(uint32_t(words[first + part / 4]) << (24 - part % 4 * 8)) >> 24;
      reach[part / 2 * 2 + (weight < 0 ? 1 : 0)] += 127 * std::abs(weight);
    }
  };
  for (size_t first = 0; first < words.size(); first += profiles, ++runs.back()) {
    add_tap(first);
    if (std::ranges::max(reach) <= INT16_MAX) continue;
    std::ranges::fill(reach, 0);
    add_tap(first);
    runs.push_back(0);
  }
  return runs;
}

void pack_words(Filters& filters, const std::vector<int>& integers) {
  const std::vector<int> cells = lay_out_taps(filters);
  const auto parts = size_t(filters.cells_in_word());
  const size_t bits = 32 / parts;
  const auto blocks = size_t(divide_up(filters.count, vector_lanes() == 16 ? 6 : 5));
  for (size_t index = 0; index < blocks; ++index) {
    const Range block = share_of(size_t(filters.count), index, blocks);
    for (size_t tap = 0; tap < filters.taps.size(); ++tap) {
      for (size_t profile = block.begin; profile < block.end; ++profile) {
        uint32_t word = 0;
        for (size_t part = 0; part < parts; ++part) {
          const int cell = cells[tap * parts + part];
          const int weight = cell < 0 ? 0 : integers[profile * filters.shape.cells() + size_t(cell)];
          word |= (uint32_t(weight) & ((1U << bits) - 1)) << (part * bits);
        }
        filters.words.push_back(int32_t(word));
      }
    }
    const auto words = std::span(filters.words).last(block.size() * filters.taps.size());
    filters.blocks.push_back({block, parts == 4 ? safe_runs(words, block.size()) : std::vector<int>()});
  }
}

}  // namespace

Filters::Filters(Shape profile_shape, std::span<float> weights, std::span<const float> bias, Cell cell_kind,
                 Encoding input_encoding, double input_bound)
    : shape(profile_shape), count(int(weights.size() / shape.cells())), cell(cell_kind), input(input_encoding) {
  // Inputs and weights are as fine as they can be while no sum overflows.
  const double room = kLargestSum / double(shape.cells());
  const double input_levels =
      input == Encoding::real ? std::floor(std::min(32767.0, std::sqrt(room))) : std::round(1 / scale_of(input));
  const double weight_levels = std::floor(std::min(cells_in_word() == 4 ? 127.0 : 32767.0, room / input_levels));
  const bool needs_energy = cell == Cell::normalized || cell == Cell::rbf;
  if (weight_levels < (needs_energy ? std::min(input_levels, 255.0) : 15)) {
    refuse("profiles of {}×{}×{} cells are too large", shape.planes, shape.height, shape.width);
  }
  const double unit = input_bound / input_levels;
  const double spread = 2.0 * shape.height * shape.width / 16;  // 2(n/4)² of an rbf cell.
  input_step = float(unit);
  energy_scale = float(unit * unit / (cell == Cell::rbf ? spread : 1));

  std::vector<int> integers(weights.size());
  for (size_t index = 0; index < size_t(count); ++index) {
    const std::span<float> profile = weights.subspan(index * shape.cells(), shape.cells());
    const std::span<int> rounded = std::span(integers).subspan(index * shape.cells(), shape.cells());
    // Templates share the steps of the activities that they were cut from, which keeps their distances exact.
    double largest = cell == Cell::rbf && input == Encoding::activity ? 1 : 1e-30F;
    for (const float weight : profile) {
      if (!std::isfinite(weight)) refuse("a profile holds a weight that is not a number");
      largest = std::max(largest, double(std::abs(weight)));
    }
    const double step = largest / weight_levels;
    for (size_t at = 0; at < shape.cells(); at += shape.plane_cells()) {
      round_keeping_sum(profile.subspan(at, shape.plane_cells()), step, rounded.subspan(at, shape.plane_cells()));
    }
    double magnitudes = 0;
    double squares = 0;
    for (size_t at = 0; at < shape.cells(); ++at) {
      profile[at] = float(rounded[at] * step);
      magnitudes += std::abs(profile[at]);
      squares += double(profile[at]) * profile[at];
    }
    const double added = bias.empty() ? 0 : bias[index];
    scales.push_back(float(step * unit * (cell == Cell::rbf ? 2 / spread : 1)));
    offsets.push_back(float(cell == Cell::rbf ? -squares / spread : added));
    if (!needs_energy) bound = std::max(bound, magnitudes * input_bound + std::abs(added));
  }
  pack_words(*this, integers);
}

}  // namespace hfm
