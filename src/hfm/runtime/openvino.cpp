#include "hfm/runtime/openvino.h"

#include <algorithm>
#include <sstream>

#include "hfm/base/text.h"
#include "hfm/runtime/openvino_library.h"

namespace hfm {
namespace {

using Owned = std::unique_ptr<void, OpenVinoLibrary::Free>;

/// OpenVINO's message, as one line and without the places in its own code.
std::string last_openvino_error() {
  constexpr size_t kLongest = 300;
  const char* message = OpenVinoLibrary::get().get_last_err_msg();
  std::istringstream lines(message != nullptr ? message : "");
  std::vector<std::string> kept;
  for (std::string line; std::getline(lines, line);) {
    if (!trimmed(line).empty() && line.find("src/") == std::string::npos) kept.emplace_back(trimmed(line));
  }
  return printable(joined(kept, " ").substr(0, kLongest));
}

void require_success(int status) {
  if (status != 0) refuse("OpenVINO cannot run the network: {}", last_openvino_error());
}

/// Takes over what `make` puts into its argument.
template <class Make>
Owned made(OpenVinoLibrary::Free free, Make make) {
  void* handle = nullptr;
  require_success(make(&handle));
  return {handle, free};
}

class OpenVinoNetwork final : public CompiledNetwork {
 public:
  OpenVinoNetwork(std::string_view onnx, std::array<int64_t, 4> shape, const std::string& output, Precision precision) {
    const Owned model = made(ov_.model_free, [&](void** out) {
      return ov_.core_read_model_from_memory_buffer(ov_.core, onnx.data(), onnx.size(), nullptr, out);
    });
    std::array<OpenVinoLibrary::Interval, 4> extents;
    for (size_t axis = 0; axis < shape.size(); ++axis) extents[axis] = {shape[axis], shape[axis]};
    require_success(ov_.model_reshape_single_input(model.get(), {{4, 4}, extents.data()}));
    // Our threads divide the images, so each copy keeps to the thread that calls it.
    compiled_ = made(ov_.compiled_model_free, [&](void** out) {
      return ov_.core_compile_model(ov_.core, model.get(), "CPU", 8, out, "NUM_STREAMS", "1", "INFERENCE_NUM_THREADS",
                                    "1", "ENABLE_CPU_PINNING", "NO", "INFERENCE_PRECISION_HINT",
                                    precision == Precision::bfloat16 ? "bf16" : "f32");
    });
    request_ = made(ov_.infer_request_free,
                    [&](void** out) { return ov_.compiled_model_create_infer_request(compiled_.get(), out); });
    input_ = made(ov_.tensor_free, [&](void** out) { return ov_.infer_request_get_input_tensor(request_.get(), out); });
    output_ = made(ov_.tensor_free,
                   [&](void** out) { return ov_.infer_request_get_tensor(request_.get(), output.c_str(), out); });
    OpenVinoLibrary::Extents found;
    require_success(ov_.tensor_get_shape(output_.get(), &found));
    output_shape_.assign(found.extents, found.extents + found.rank);
    ov_.shape_free(&found);
  }

  std::vector<int64_t> output_shape() const override { return output_shape_; }
  std::span<float> input() override { return values_of(input_); }
  std::span<const float> run() override {
    require_success(ov_.infer_request_infer(request_.get()));
    return values_of(output_);
  }

 private:
  std::span<float> values_of(const Owned& tensor) const {
    void* data = nullptr;
    size_t count = 0;
    require_success(ov_.tensor_data(tensor.get(), &data));
    require_success(ov_.tensor_get_size(tensor.get(), &count));
    return {static_cast<float*>(data), count};
  }

  const OpenVinoLibrary& ov_ = OpenVinoLibrary::get();
  Owned compiled_{nullptr, nullptr}, request_{nullptr, nullptr}, input_{nullptr, nullptr}, output_{nullptr, nullptr};
  std::vector<int64_t> output_shape_;
};

class OpenVinoRuntime final : public NetworkRuntime {
 public:
  explicit OpenVinoRuntime(bool has_bfloat16) : has_bfloat16_(has_bfloat16) {}

  bool has_bfloat16() const override { return has_bfloat16_; }
  void require() const override { OpenVinoLibrary::get(); }
  std::unique_ptr<CompiledNetwork> compile(std::string_view onnx, std::array<int64_t, 4> input_shape,
                                           const std::string& output, Precision precision) const override {
    return std::make_unique<OpenVinoNetwork>(onnx, input_shape, output, precision);
  }

 private:
  bool has_bfloat16_;
};

bool processor_has_bfloat16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

}  // namespace

SharedRuntime openvino_runtime(const Context& context) {
  return std::make_shared<OpenVinoRuntime>(!context.group.any(!processor_has_bfloat16()));
}

}  // namespace hfm
