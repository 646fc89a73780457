#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "hfm/base/features.h"

namespace hfm {

/// A cell of a profile, or of the input relative to a position.
struct Slot {
  int plane = 0, y = 0, x = 0;
};

/// One way for the correlation kernel to sum the products of profiles in integers. All ways give the same sums.
///
/// A vector lane holds one position, and a word of four bytes or two 16-bit cells, which one instruction multiplies by
/// a word of weights. Each kind of word (which planes, which neighbours) is a *packed plane*, packed once for all
/// positions; a *tap* reads one packed plane at one offset.
///
/// A *sliding* cover needs only (d + 1) ÷ 2 rows of products for a profile of d rows. Going down the plane, it carries
/// a sum in which input row y keeps the profile's row −y mod d, so each step costs one row of products: those of the
/// entering input row less the leaving one. In that sum, the profile's rows have swapped places in pairs. One more
/// row of products puts each pair right, since hx + h'x' = (h'x + hx') + (h − h')(x − x').
/// Its packed planes are therefore packed from differences of input rows: first the step's, then each pair's.
struct Cover {
  /// Differences of bytes are raised by this, since the instruction takes them without a sign.
  static constexpr int kByteRaise = 128;
  static constexpr size_t sums_in_registers(int lanes) { return lanes == 16 ? 24 : 12; }

  struct Tap {
    int packed_plane = 0, y = 0, x = 0;
    int32_t used = 0;  ///< All ones in the parts of the word that lie inside the profile.
  };

  /// Profiles go through the kernel as many at once as the registers hold.
  struct Block : Range {
    std::vector<int32_t> words;  ///< Phase by phase, then tap by tap, then profile by profile.
    /// What each profile's sum starts from. When sliding, then what it gains in each phase, to undo kByteRaise.
    std::vector<int32_t> constants;
    /// Without byte dots, products of bytes are summed in 16 bits for as many taps as cannot overflow, and only then
    /// widened. Each such run is its count of taps, and then the word that each profile's sum starts from.
    std::vector<int32_t> runs;
  };

  /// `weights` is profiles × shape. They must fit a word of `parts`, and so must their differences if `sliding`.
  Cover(Shape shape, std::span<const int> weights, int parts, bool sliding);

  bool slides() const { return step_taps > 0; }

  int parts;
  size_t spots_at_once = 2;  ///< The vectors of positions that go through the kernel together.
  size_t step_taps = 0;      ///< When sliding, the first taps make the step, and the rest put the pairs right.
  double work = 0;           ///< Multiplications for one vector of positions.
  std::vector<std::vector<Slot>> packed_planes;
  std::vector<Tap> taps;
  std::vector<Block> blocks;
};

/// The pairs of a profile's rows that have swapped places, once input row `entered` has entered a sliding sum.
/// There are always `height` ÷ 2, so the last may be a row and itself.
std::vector<std::pair<int, int>> swapped_rows(int height, int entered);

}  // namespace hfm
