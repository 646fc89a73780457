#include "hfm/kernels/cover.h"

#include <algorithm>
#include <numeric>

#include "hfm/kernels/isa.h"

namespace hfm {
namespace {

/// Covers planes with few words: planes in full words first, and the planes left over with their neighbours along a
/// row, or down a column where the row has run out. The planes are numbered from `base`. Adds to `cells` the weight
/// that each part of each tap's word takes, or −1.
void add_taps(Cover& cover, Shape shape, int base, std::vector<int>& cells) {
  const int bits = 32 / cover.parts;
  const auto add_packed_plane = [&](int first, int planes, int y_run, int x_run, Range columns) {
    if (columns.size() == 0) return;
    std::vector<Slot>& packed_plane = cover.packed_planes.emplace_back();
    for (int i = 0; i < cover.parts; ++i) {
      packed_plane.push_back({base + first + i % planes, i / planes % y_run, i / planes % x_run});
    }
    for (int y = 0; y < shape.height; y += y_run) {
      for (int x = int(columns.begin); x < int(columns.end); x += x_run) {
        uint32_t used = 0;
        for (size_t i = 0; i < packed_plane.size(); ++i) {
          const Slot slot{packed_plane[i].plane, y + packed_plane[i].y, x + packed_plane[i].x};
          const bool inside = slot.y < shape.height && slot.x < shape.width;
          cells.push_back(inside ? (slot.plane * shape.height + slot.y) * shape.width + slot.x : -1);
          if (inside) used |= ((1U << bits) - 1) << (i * size_t(bits));
        }
        cover.taps.push_back({int(cover.packed_planes.size()) - 1, y, x, int32_t(used)});
      }
    }
  };
  for (int first = 0, planes = cover.parts; first < shape.planes; first += planes) {
    while (first + planes > shape.planes) planes /= 2;
    const int run = cover.parts / planes;
    int left_over = shape.width % run;
    if (left_over * divide_up(shape.height, run) >= shape.height) left_over = 0;
    add_packed_plane(first, planes, 1, run, {0, size_t(shape.width - left_over)});
    add_packed_plane(first, planes, run, 1, {size_t(shape.width - left_over), size_t(shape.width)});
  }
}

/// One phase of a sliding profile, as planes of a single row: the step's, then each pair's.
std::vector<int> sliding_weights(Shape shape, const int* profile, int phase) {
  std::vector<int> weights;
  const auto add_rows = [&](auto weight_of) {
    for (const int* plane = profile; plane < profile + shape.cells(); plane += shape.plane_cells()) {
      for (int x = 0; x < shape.width; ++x) weights.push_back(weight_of(plane + x));
    }
  };
  const ptrdiff_t width = shape.width;
  add_rows([&](const int* column) { return column[(shape.height - phase) % shape.height * width]; });
  for (const std::pair<int, int>& rows : swapped_rows(shape.height, phase)) {
    add_rows([&](const int* column) { return column[rows.first * width] - column[rows.second * width]; });
  }
  return weights;
}

/// Writes one profile's word for each tap, `stride` apart.
void pack_words(const Cover& cover, std::span<const int> cells, const int* weights, size_t stride, int32_t* words) {
  const auto parts = size_t(cover.parts);
  const size_t bits = 32 / parts;
  for (size_t tap = 0; tap < cover.taps.size(); ++tap) {
    uint32_t word = 0;
    for (size_t part = 0; part < parts; ++part) {
      const int cell = cells[tap * parts + part];
      if (cell >= 0) word |= (uint32_t(weights[cell]) & ((1U << bits) - 1)) << (part * bits);
    }
    words[tap * stride] = int32_t(word);
  }
}

void pack_sliding(const Cover& cover, std::span<const int> cells, Shape shape, const int* profile, size_t index,
                  Cover::Block& block) {
  const auto phases = size_t(shape.height);
  const size_t count = block.size();
  const int raise = cover.parts == 4 ? Cover::kByteRaise : 0;
  for (size_t phase = 0; phase < phases; ++phase) {
    const std::vector<int> weights = sliding_weights(shape, profile, int(phase));
    pack_words(cover, cells, weights.data(), count, &block.words[phase * cover.taps.size() * count + index]);
    // What a phase's pairs need stays in the carried sum, so the next phase takes it back.
    const auto pairs = weights.begin() + ptrdiff_t(shape.cells() / phases);
    const int for_pairs = raise * std::accumulate(pairs, weights.end(), 0);
    block.constants[(1 + phase) * count + index] -= for_pairs + raise * std::accumulate(weights.begin(), pairs, 0);
    block.constants[(1 + (phase + 1) % phases) * count + index] += for_pairs;
    if (phase + 1 == phases) block.constants[index] = -for_pairs;
  }
}

/// Each half of a sum starts as far above the lowest 16-bit number as its negative weights can take it down.
void plan_runs(Cover::Block& block) {
  constexpr int kLargestCell = 127;
  const size_t count = block.size();
  std::vector<int> falls(2 * count), ranges(2 * count);
  int taps = 0;
  const auto end_run = [&] {
    block.runs.push_back(std::exchange(taps, 0));
    for (size_t profile = 0; profile < count; ++profile) {
      const int low = INT16_MIN + falls[2 * profile], high = INT16_MIN + falls[2 * profile + 1];
      block.runs.push_back(int32_t(uint32_t(high) << 16 | uint16_t(low)));
      block.constants[profile] -= low + high;
    }
    std::ranges::fill(falls, 0);
    std::ranges::fill(ranges, 0);
  };
  for (size_t first = 0; first < block.words.size(); first += count, ++taps) {
    const auto reach = [&](size_t part) {
      return kLargestCell * int8_t(block.words[first + part / 4] >> part % 4 * 8);
    };
    const auto range = [&](size_t half) { return std::abs(reach(2 * half)) + std::abs(reach(2 * half + 1)); };
    for (size_t half = 0; half < 2 * count; ++half) {
      if (ranges[half] + range(half) > UINT16_MAX) end_run();
    }
    for (size_t half = 0; half < 2 * count; ++half) {
      ranges[half] += range(half);
      falls[half] -= std::min(reach(2 * half), 0) + std::min(reach(2 * half + 1), 0);
    }
  }
  end_run();
}

}  // namespace

std::vector<std::pair<int, int>> swapped_rows(int height, int entered) {
  std::vector<std::pair<int, int>> pairs;
  for (int row = 0; row < height; ++row) {
    const int other = (2 * height - 1 - entered % height - row) % height;
    if (row < other) pairs.emplace_back(row, other);
  }
  pairs.resize(size_t(height / 2));
  return pairs;
}

Cover::Cover(Shape shape, std::span<const int> weights, int word_parts, bool sliding) : parts(word_parts) {
  std::vector<int> cells;
  add_taps(*this, {shape.planes, sliding ? 1 : shape.height, shape.width}, 0, cells);
  if (sliding) {
    step_taps = taps.size();
    add_taps(*this, {shape.planes * (shape.height / 2), 1, shape.width}, shape.planes, cells);
  }

  const size_t count = weights.size() / shape.cells();
  const size_t phases = sliding ? size_t(shape.height) : 1;
  const size_t sums = sums_in_registers(vector_lanes());
  if (vector_lanes() == 16 && 4 * count <= sums) spots_at_once = 4;
  const size_t block_count = divide_up(count, sums / spots_at_once);
  for (size_t index = 0; index < block_count; ++index) {
    Block& block = blocks.emplace_back(Block{share_of(count, index, block_count)});
    block.words.resize(phases * taps.size() * block.size());
    block.constants.resize((sliding ? 1 + phases : 1) * block.size());
    for (size_t i = 0; i < block.size(); ++i) {
      const int* profile = &weights[(block.begin + i) * shape.cells()];
      sliding ? pack_sliding(*this, cells, shape, profile, i, block)
              : pack_words(*this, cells, profile, block.size(), &block.words[i]);
    }
    if (parts == 4 && !has_byte_dots()) plan_runs(block);
    const size_t runs = block.runs.size() / (1 + block.size());
    work += double(block.size() * (taps.size() + runs));
  }
}

}  // namespace hfm
