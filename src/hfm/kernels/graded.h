#pragma once

// The graded layer for many planes. They lie in the vector lanes, so a position's responses are pooled while they are
// still in the first cache, and no plane of them is ever stored.

#include <cstdint>
#include <span>
#include <vector>

#include "hfm/base/features.h"
#include "hfm/kernels/correlate.h"
#include "hfm/kernels/pool.h"

namespace hfm {

/// Profiles in signed bytes, for inputs of seven bits whose planes are interleaved.
struct InterleavedFilters {
  static constexpr size_t kBlock = 64;  ///< Profiles are padded to a multiple of this.

  /// `weights` is count × shape, and is rounded in place. Rounding it again changes nothing.
  InterleavedFilters(Shape shape, std::span<float> weights, std::span<const float> bias, Encoding input);

  Shape shape;
  Encoding input;
  size_t count, padded_count;
  size_t row_words;               ///< Of four weights, for one row of a profile.
  Buffer<int32_t> words;          ///< Block by block, then word by word, then profile by profile.
  std::vector<uint8_t> ends_row;  ///< For each word of a profile, 1 if it is the last of its row.
  Buffer<float> scales, offsets;  ///< A response is its sum × scale ÷ the patch's norm + offset.
  float input_step;               ///< The value of an input integer of 1.
};

/// Simple cells, a graded competition, and weighted sums of the results.
struct GradedPlan {
  const InterleavedFilters* filters = nullptr;
  Cell cell = Cell::linear;
  float floor = 0;  ///< Added to a patch's squared norm.
  CompetitionRule competition;
  bool squares = false;  ///< Whether the squares are summed.
  PoolAxis rows, columns;
};

/// Writes `padded_count` sums for each pooled cell in `output_rows`, at their places in `sums`, which holds all rows.
/// `input` is just the cells that the profiles cover.
void pool_graded(const GradedPlan& plan, const PlaneView& input, Range output_rows, float* sums);

/// Multiplies by `gain`, takes the square root `roots` times, and rounds to activities, of which 1 is the largest.
void round_to_activities(std::span<const float> values, float gain, int roots, uint8_t* out);

}  // namespace hfm
