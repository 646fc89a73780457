#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hfm/kernels/graded.h"
#include "hfm/network/geometry.h"
#include "hfm/network/layer_settings.h"
#include "hfm/network/profiles.h"
#include "hfm/parallel/threads.h"

namespace hfm {

/// The planes that enter or leave a layer.
struct Stack {
  Shape shape;
  Encoding encoding = Encoding::pixel;
  double bound = 1;            ///< No cell is larger than this.
  std::vector<Window> scales;  ///< Where each scale lies in the planes.

  static Stack of_pixels(Shape shape) { return {shape, Encoding::pixel, 1, {{0, 0, shape.width, shape.height}}}; }
};

/// What a layer is: its weights, and how it maps planes of any size. LayerPass runs it.
struct Layer {
  /// The profiles of one size.
  struct Bank {
    LayerAxis rows, columns;
    int first_plane = 0;
    /// One of these: for the kernel with positions in the vector lanes, or the one with planes there.
    std::optional<Filters> filters;
    std::optional<InterleavedFilters> interleaved;
  };

  /// Refuses profiles that do not suit the input.
  Layer(std::string name, const LayerSettings& settings, std::vector<Profiles> profiles, Stack input, int source = 0);

  /// The sizes of the scales that the simple cells read: those of `from`, or a pyramid made from it.
  std::vector<Window> scales_read(const Stack& from) const;
  /// It has no cells if `from` is too small.
  Stack output_for(const Stack& from) const;
  CompetitionRule competition() const;

  std::string name;  ///< For messages, such as "layer2".
  int source;        ///< The layer that it reads.
  LayerSettings settings;
  std::vector<Profiles> profiles;
  std::vector<Bank> banks;
  std::vector<int> grids;  ///< The sides of those that it pools to, if any.
  Stack input, output;
};

/// Calls `work` with ranges that cover `count` items: one range, or with `divide` one for each thread.
template <class Work>
void in_shares(size_t count, bool divide, Work work) {
  const size_t shares = divide ? std::min(count, size_t(thread_count())) : 1;
  if (shares == 1) return work(Range{0, count});
  parallel_for(shares, [&](size_t share) { work(share_of(count, share, shares)); });
}

}  // namespace hfm
