#pragma once

#include <algorithm>
#include <cstdint>

#include "hfm/base/features.h"
#include "hfm/kernels/pool.h"
#include "hfm/network/layer_settings.h"

namespace hfm {

/// A rectangle of cells.
struct Window {
  int x = 0, y = 0, width = 0, height = 0;

  static Window of(Range columns, Range rows) {
    return {int(columns.begin), int(rows.begin), int(columns.size()), int(rows.size())};
  }
  bool operator==(const Window&) const = default;
  Range columns() const { return {size_t(x), size_t(x + width)}; }
  Range rows() const { return {size_t(y), size_t(y + height)}; }
};

/// How a layer maps cells along one axis. The ratio is set once, and then serves planes of any length.
class LayerAxis {
 public:
  LayerAxis() = default;
  /// `wanted` is the outputs for an input of `inputs` cells, or 0 to follow `settings.ratio`.
  LayerAxis(const LayerSettings& settings, int profile_size, int inputs, int wanted);

  /// The cells of padding before the first input.
  int border() const { return border_; }
  int simple_cells(int inputs) const { return inputs == 0 ? 0 : std::max(0, inputs + 2 * border_ - profile_size_ + 1); }
  int outputs(int inputs) const;

  /// The simple cells that some outputs pool: at least one.
  Range pooled_by(Range outputs, int inputs) const;
  /// The inputs that some simple cells read.
  Range read_by(Range simple, int inputs) const;
  /// The spans and weights of some outputs, counted from the first simple cell that they pool.
  PoolAxis pooling(Range outputs, int inputs) const;
  /// The spans that cover the same parts of the image at another scale, which has `other_inputs` cells.
  PoolAxis pooling_at_scale(int inputs, int other_inputs) const;

 private:
  Range span(size_t output, int inputs) const;
  double weight(size_t output, size_t cell, int inputs) const;

  Pooling pooling_ = Pooling::none;
  double sigma_ = 0;
  int profile_size_ = 1, border_ = 0;
  int64_t cells_in_ = 1, cells_out_ = 1;  ///< The ratio as a fraction, so that positions are exact.
  int pool_ = 1, grid_ = 1;
  bool whole_pools_only_ = false;
};

}  // namespace hfm
