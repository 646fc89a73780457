#pragma once

#include <cstdint>
#include <vector>

#include "hfm/base/features.h"
#include "hfm/kernels/filters.h"

namespace hfm {

/// Planes inside a larger array. The strides count cells.
struct PlaneView {
  const uint8_t* data = nullptr;
  Shape shape;
  size_t row_stride = 0, plane_stride = 0;

  /// Planes with no gaps.
  static PlaneView of(const uint8_t* data, Shape shape) {
    return {data, shape, size_t(shape.width), shape.plane_cells()};
  }
};

/// Winner-takes-most: a cell fires if the best response M is above 0, and its own is at least γM + `floor`.
struct CompetitionRule {
  bool enabled = false;
  float gamma = 0, floor = 0;
  bool graded = false;  ///< A cell gives what its response has above that bar, in place of a bit.
};

/// How filters run over a rectangle of positions.
struct Correlation {
  /// One vector of neighbouring positions: where it begins in the packed planes and in the output.
  struct Spot {
    int32_t in = 0, out = 0;
  };

  /// Where two rows of the input begin.
  struct Difference {
    int32_t from = 0, less = 0;
  };

  Correlation(const Filters& filters, CompetitionRule competition, int height, int width);

  /// The spots go through the kernel a few at once.
  size_t spot_groups() const { return spots.size() / cover->spots_at_once; }

  const Filters* filters;
  const Cover* cover = nullptr;
  CompetitionRule competition;
  int height, width;
  size_t in_stride, packed_plane_size;  ///< In words.
  size_t out_stride, plane_size;        ///< In positions. Those beyond `width` in a row get meaningless values.
  size_t in_rows;                       ///< With the border.
  size_t strip_rows = 1;                ///< A sliding cover takes each group of spots down a strip of rows.
  std::vector<Spot> spots;
  /// What a sliding cover packs into each row of its packed planes: the step's difference, and then each pair's.
  std::vector<Difference> differences;
  std::vector<int32_t> tap_offsets;
};

/// Fills `packed_planes` from the input. The first position's profile has its corner at (`top`, `left`) of the view,
/// and all outside the view is 0.
void pack_input(const Correlation& plan, const PlaneView& input, int top, int left, Buffer<int32_t>& packed_planes);

// The next three work out some groups of spots, or some blocks of profiles, so that threads can share an image.

/// Planes of 16-bit words, each with the bits of 16 profiles that say which cells fire.
void correlate_to_bits(const Correlation& plan, const int32_t* packed_planes, Range groups, uint16_t* bits);
/// A plane for each profile: its responses, or what a competition makes of them.
void correlate_to_planes(const Correlation& plan, const int32_t* packed_planes, Range groups, float* planes);
/// Raises each profile's entry in `maxima` to its largest response. There is no competition.
void correlate_to_maxima(const Correlation& plan, const int32_t* packed_planes, Range blocks, float* maxima);

}  // namespace hfm
