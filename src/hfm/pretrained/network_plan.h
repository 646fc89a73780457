#pragma once

#include <array>
#include <vector>

#include "hfm/pretrained/onnx_file.h"
#include "hfm/pretrained/pretrained_settings.h"

namespace hfm {

/// How to feed one ONNX file, with nothing left open but the pooling.
struct NetworkPlan {
  PretrainedSettings settings;
  int planes = 3;
  bool planes_last = false;
  std::vector<double> mean, deviation;  ///< For each plane, in the network's order.

  /// For one image.
  std::array<int64_t, 4> input_shape() const;
};

/// What the file records, and then `changes`. Refuses a network that is not for images, and asks for what is missing.
NetworkPlan plan_network(const OnnxOutline& outline, const std::vector<Assignment>& changes, bool has_bfloat16);

/// Each feature is the mean of `places` of the output's numbers.
struct OutputLayout {
  size_t features = 0, places = 1;
  size_t feature_step = 1, place_step = 0;
};

/// Asks for the pooling, unless the output is one vector.
OutputLayout output_layout(const std::vector<int64_t>& shape, const PretrainedSettings& settings);

}  // namespace hfm
