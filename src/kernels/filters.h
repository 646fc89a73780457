#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/features.h"

namespace hfm {

enum class Cell { linear, abs, normalized, rbf };

/// The 32-bit lanes of a vector in the chosen instruction set.
int vector_lanes();

/// A cell of a profile, or of the input relative to a position.
struct Slot {
  int plane = 0, y = 0, x = 0;
};

/// Profiles in integers, laid out for the correlation kernel.
///
/// A vector lane holds one position, and a word of four activities or of two other cells, which one instruction
/// multiplies by a word of weights. Each kind of word (which planes, which neighbours) is a *sheet*, packed once for
/// all positions; a *tap* reads one sheet at one offset.
struct Filters {
  struct Tap {
    int sheet = 0, y = 0, x = 0;
    int32_t used = 0;  ///< All ones in the parts of the word that lie inside the profile.
  };

  /// Profiles go through the kernel as many at once as the registers hold.
  struct Block : Range {
    /// The lengths of runs of taps over which products of bytes cannot overflow 16 bits. Without VNNI, widening them
    /// once in a run saves half of the multiplications.
    std::vector<int> runs;
  };

  /// `weights` is count × shape, and is rounded in place. Rounding it again changes nothing.
  /// No input cell is larger than `input_bound`.
  Filters(Shape shape, std::span<float> weights, std::span<const float> bias, Cell cell, Encoding input,
          double input_bound);

  int cells_in_word() const { return input == Encoding::activity ? 4 : 2; }

  Shape shape;
  int count;
  Cell cell;
  Encoding input;
  float input_step;    ///< The value of an input integer of 1.
  double bound = 1;    ///< No response is larger than this.
  float energy_scale;  ///< Turns a patch's sum of squares into its term in a `normalized` or `rbf` response.
  std::vector<Block> blocks;
  std::vector<std::vector<Slot>> sheets;
  std::vector<Tap> taps;
  std::vector<int32_t> words;          ///< Block by block, then tap by tap.
  std::vector<float> scales, offsets;  ///< Each profile's sum × scale + offset starts its response.
};

}  // namespace hfm
