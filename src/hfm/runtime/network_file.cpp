#include "hfm/runtime/network_file.h"

#include "hfm/runtime/openvino.h"

namespace hfm {

SharedPretrained read_network(const Context& context, const Path& path, const std::vector<Assignment>& changes) {
  const SharedRuntime runtime = openvino_runtime(context);
  SharedPretrained network;
  context.group.together([&] {
    if (path.extension() != ".onnx" && !std::filesystem::is_regular_file(path)) {
      refuse("{0}: is no file; if it names a timm model, 'python -m hfm.export {0}' writes it as one", path.string());
    }
    std::string onnx = read_file(path, PretrainedNetwork::kMostBytes);
    network = naming(path.string(), [&] {
      return std::make_shared<PretrainedNetwork>(path.stem().string(), std::move(onnx), changes, runtime);
    });
  });
  context.describe_input("network", "network: " + network->description());
  return network;
}

}  // namespace hfm
