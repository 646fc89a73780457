#pragma once

// What the core asks of whatever runs ONNX networks. hfm/runtime/openvino.h has the implementation.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hfm/pretrained/pretrained_settings.h"

namespace hfm {

/// A network that is ready for one image at a time, on the calling thread. One thread may use it at once.
class CompiledNetwork {
 public:
  CompiledNetwork() = default;
  CompiledNetwork(const CompiledNetwork&) = delete;
  CompiledNetwork& operator=(const CompiledNetwork&) = delete;
  virtual ~CompiledNetwork() = default;

  virtual std::vector<int64_t> output_shape() const = 0;
  /// To be filled before each run.
  virtual std::span<float> input() = 0;
  /// The result holds until the next run.
  virtual std::span<const float> run() = 0;
};

class NetworkRuntime {
 public:
  NetworkRuntime() = default;
  NetworkRuntime(const NetworkRuntime&) = delete;
  NetworkRuntime& operator=(const NetworkRuntime&) = delete;
  virtual ~NetworkRuntime() = default;

  /// The same on every rank.
  virtual bool has_bfloat16() const = 0;
  /// Refuses a network that it cannot run. Any thread may call it.
  virtual std::unique_ptr<CompiledNetwork> compile(std::string_view onnx, std::array<int64_t, 4> input_shape,
                                                   const std::string& output, Precision precision) const = 0;
  /// Refuses, with the way to get it, if it is not installed.
  virtual void require() const = 0;
};

using SharedRuntime = std::shared_ptr<const NetworkRuntime>;

}  // namespace hfm
