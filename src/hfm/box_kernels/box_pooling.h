#pragma once

// Pooling over boxes of any size, on planes whose channels lie side by side. All of it is the same on every
// instruction set.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hfm {

/// The channels of a position come in multiples of this.
constexpr size_t kChannelBlock = 32;
/// `correlate_channels` reads whole multiples of this many bytes.
constexpr size_t kRunBlock = 64;

/// Activities of seven bits: rows × columns × channels.
struct ChannelView {
  const uint8_t* data = nullptr;
  int height = 0, width = 0;
  size_t channels = 0;
};

/// Triangular weights along one axis, for a row of evenly spaced bins. All outside the planes counts as 0.
struct TriangularBins {
  /// What the weights of a bin sum to, with those outside the planes.
  static constexpr int kTotalWeight = 511;

  struct Bin {
    int first = 0, count = 0;
    size_t offset = 0;  ///< Where its weights begin.
  };

  /// Bin i, for i from `begin` up to `end`, peaks at `origin` + i × `step` and falls to 0 a step away, or one position
  /// if that is more. The planes have `length` positions.
  TriangularBins(double origin, double step, int begin, int end, int length);

  std::vector<Bin> bins;
  std::vector<uint16_t> weights;
};

/// Writes the square root of each weighted mean, rows × columns × channels, in seven bits.
void pool_channels(const ChannelView& planes, const TriangularBins& rows, const TriangularBins& columns, uint8_t* out);

/// The dot products of a filter with the windows that begin at the first positions of `planes`' top row. The filter has
/// `rows` runs of `run` weights, padded with zeros to a multiple of `kRunBlock`, and the planes need as much slack.
void correlate_channels(const ChannelView& planes, const int8_t* filter, size_t rows, size_t run,
                        std::span<int32_t> sums);

}  // namespace hfm
