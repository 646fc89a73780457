#pragma once

#include <optional>

#include "hfm/kernels/graded.h"
#include "hfm/network/layer.h"

namespace hfm {

/// A layer with a graded competition, made ready for one window of its output. Any number of threads may run it.
class GradedPass {
 public:
  /// `from` is the size of the planes that the simple cells read. A layer that pools to grids gives all of them.
  GradedPass(const Layer& layer, Window from, Window wanted);

  Window reads() const { return reads_; }
  /// `input` holds the cells of `reads()`. With `divide`, this rank's threads share the one image.
  void run(const PlaneView& input, uint8_t* output, bool divide) const;

 private:
  /// The cells that the profiles cover. Those beyond the input's edge repeat it.
  PlaneView covered_cells(const PlaneView& input) const;
  void run_on_planes(const PlaneView& input, uint8_t* output, bool divide) const;
  void run_interleaved(const PlaneView& input, uint8_t* output, bool divide) const;
  void write_grids(const float* means, uint8_t* output) const;
  void round(std::span<const float> means, float gain, uint8_t* output) const;

  const Layer& layer_;
  Window covered_, reads_;
  size_t height_ = 0, width_ = 0;  ///< Of the pooled planes.
  GradedPlan plan_;
  // For a layer of few planes, which keeps positions in the vector lanes.
  std::optional<Correlation> correlation_;
  std::optional<RealPooling> pooling_;
};

}  // namespace hfm
