#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "hfm/base/features.h"

namespace hfm {

/// Gaussian pooling takes this many planes through its loops together.
constexpr size_t kPlanesAtOnce = 4;

/// Which simple cells each complex cell pools, along one axis.
struct PoolAxis {
  std::vector<Range> spans;
  std::vector<std::vector<double>> weights;  ///< Unless it takes maxima: one for each cell of each span.
};

/// Where a pooling reads and writes. The strides count cells.
struct PoolStrides {
  size_t in_row = 0, in_plane = 0, out_row = 0, out_plane = 0;
};

/// The rows of a smaller scale are moved apart, to the width of the largest.
template <class Cell>
void spread_rows(size_t height, size_t width, PoolStrides strides, Range planes, Cell* out) {
  for (size_t plane = planes.begin; strides.out_row > width && plane < planes.end; ++plane) {
    Cell* const cells = out + plane * strides.out_plane;
    for (size_t y = height - 1; y > 0; --y) {
      std::copy_backward(cells + y * width, cells + (y + 1) * width, cells + y * strides.out_row + width);
      std::fill(cells + (y - 1) * strides.out_row + width, cells + y * strides.out_row, 0);
    }
  }
}

/// Gaussian pooling of the bits of a competition into activities, in 16-bit integers: down the columns, along the rows,
/// then tanh. The rounding does not depend on where a window lies, nor on the instruction set.
struct BitPooling {
  static constexpr size_t kCountIndices = 128;
  static constexpr double kTanhRange = 3.2;  ///< Beyond it, tanh rounds to 1.

  /// Two vectors of a row's outputs, each the sum of `steps` vectors of pairs of inputs times their weights.
  struct Stretch {
    int steps = 0;
    std::array<int, 2> starts{};
    bool interleaved =
        false;  ///< The two hold the even and odd outputs, not the first and second half, and read the same inputs.
  };

  BitPooling(const PoolAxis& rows, const PoolAxis& columns, double sigma, int input_width, int planes);

  size_t height, width, in_width;
  std::vector<Range> row_spans;
  std::vector<int32_t> row_weights;  ///< Each twice in a word.
  std::vector<Stretch> stretches;
  Buffer<int16_t> column_weights;
  size_t margin = 0;  ///< How far the stretches read outside a row.
  int headroom = 1;   ///< The sums are kept this many times smaller than the range of tanh needs.

  /// Where each output pools the 3×3 cells around its own, it follows from counts of bits. This is then the sum for
  /// each index 16 × (3 × centre + above and below) + 5 × (left and right) + corners. Otherwise it is empty.
  Buffer<int16_t> sum_for_counts;
  Buffer<uint8_t> has_left;  ///< With those: all ones for each output, but 0 for the first of a row.

  /// Where many planes shrink a lot: the pairs of columns that each output pools, and for each two weights in a word.
  std::vector<Range> pair_spans;
  std::vector<int32_t> pair_weights;
};

/// Pools the planes from `planes.begin`, a multiple of kPlanesAtOnce.
void pool_bits(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes, uint8_t* out);
// What `pool_bits` calls for a plan that has `sum_for_counts`, and for one that has `pair_spans`. Rows have no gaps.
void pool_bits_by_counts(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes, uint8_t* out);
void pool_bits_across_planes(const BitPooling& plan, const uint16_t* bits, PoolStrides strides, Range planes,
                             uint8_t* out);

/// The same pooling for responses, in floats.
struct RealPooling {
  /// Without `sigma` it gives the plain weighted sums, with no tanh.
  RealPooling(const PoolAxis& rows, const PoolAxis& columns, std::optional<double> sigma, int input_width);

  /// One vector of a row's outputs: the sum of `steps` vectors of inputs, `pitch` apart, times their weights.
  struct Stretch {
    int steps = 0, start = 0, pitch = 1;
  };

  size_t width, in_width;
  bool with_tanh;
  std::vector<Range> row_spans;
  std::vector<float> row_weights;
  std::vector<Stretch> stretches;
  Buffer<float> column_weights;
  size_t margin = 0;  ///< How far the stretches read outside a row.
};

void pool_reals(const RealPooling& plan, const float* in, PoolStrides strides, Range planes, float* out);

/// Raises each output to the largest response in its spans.
void pool_maxima(const PoolAxis& rows, const PoolAxis& columns, const float* in, PoolStrides strides, Range planes,
                 float* out);

}  // namespace hfm
