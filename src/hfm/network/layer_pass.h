#pragma once

#include <optional>
#include <vector>

#include "hfm/kernels/correlate.h"
#include "hfm/kernels/pool.h"
#include "hfm/network/graded_pass.h"
#include "hfm/network/layer.h"

namespace hfm {

/// A layer made ready for inputs of one size: whole images at all their scales, or one window of a scene.
/// Any number of threads may run it at once.
class LayerPass {
 public:
  LayerPass(const Layer& layer, const Stack& input);
  /// Gives only a window of the output, and reads only `reads()` of the input.
  LayerPass(const Layer& layer, const Stack& input, Window wanted);

  Window reads() const { return reads_; }
  Shape output_shape() const { return shape_; }

  /// `input` holds the cells of `reads()`. With `divide`, this rank's threads share the one image.
  void run(const PlaneView& input, uint8_t* output, bool divide) const;

 private:
  /// Maxima over parts of one scale, and where they go.
  struct Maxima {
    PoolAxis rows, columns;
    size_t place = 0;
  };

  /// One bank of profiles on one scale.
  struct Step {
    size_t scale = 0;
    Correlation correlation;
    int top = 0, left = 0;  ///< The corner of the first profile, in the scale's input.
    size_t place = 0;       ///< Where the output begins.
    int width = 0, height = 0;
    std::optional<BitPooling> bits;
    std::optional<RealPooling> reals;
    std::vector<Maxima> maxima;
  };

  Step& add_step(const Layer::Bank& bank, size_t scale, Range rows, Range columns);
  void add_pooled_step(size_t scale, Window wanted, size_t place);
  void add_maxima_steps(const Stack& output);
  void run_steps(const PlaneView& input, uint8_t* output, bool divide) const;
  void run_on_bits(const Step& step, const int32_t* packed_planes, uint8_t* output, bool divide) const;
  void run_on_responses(const Step& step, const int32_t* packed_planes, float* output, bool divide) const;

  const Layer& layer_;
  std::vector<Window> scales_;
  Window reads_;
  Shape shape_;
  std::vector<Step> steps_;
  std::optional<GradedPass> graded_;  ///< In place of the steps.
};

}  // namespace hfm
