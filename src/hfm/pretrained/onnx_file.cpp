// The field numbers are those of onnx.proto. OpenVINO's C interface does not give a file's metadata.

#include "hfm/pretrained/onnx_file.h"

#include <libdeflate.h>

#include <set>

#include "hfm/base/error.h"

namespace hfm {
namespace {

[[noreturn]] void refuse_damaged_onnx() { refuse("it is not an ONNX file, or it is damaged or cut short"); }

/// The fields of one protocol buffer message.
class ProtoMessage {
 public:
  explicit ProtoMessage(std::string_view bytes) : rest_(bytes) {
    constexpr uint64_t kNumber = 0, kEightBytes = 1, kBytes = 2, kFourBytes = 5;
    while (!rest_.empty()) {
      const uint64_t tag = take_number(), kind = tag & 7;
      if (kind == kNumber) {
        numbers_[tag >> 3] = take_number();
      } else if (kind == kBytes) {
        parts_[tag >> 3].push_back(take_bytes(take_number()));
      } else if (kind == kEightBytes || kind == kFourBytes) {
        take_bytes(kind == kEightBytes ? 8 : 4);
      } else {
        refuse_damaged_onnx();
      }
    }
  }

  /// A field that is not there is 0, or empty.
  uint64_t number(uint64_t field) const { return numbers_.contains(field) ? numbers_.at(field) : 0; }
  std::vector<std::string_view> all(uint64_t field) const {
    return parts_.contains(field) ? parts_.at(field) : std::vector<std::string_view>();
  }
  std::string_view bytes(uint64_t field) const { return parts_.contains(field) ? parts_.at(field).back() : ""; }
  ProtoMessage message(uint64_t field) const { return ProtoMessage(bytes(field)); }

 private:
  std::string_view take_bytes(uint64_t count) {
    if (count > rest_.size()) refuse_damaged_onnx();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint64_t take_number() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = uint8_t(take_bytes(1)[0]);
      number |= uint64_t(byte & 127) << shift;
      if (byte < 128) return number;
    }
    refuse_damaged_onnx();
  }

  std::string_view rest_;
  std::map<uint64_t, uint64_t> numbers_;
  std::map<uint64_t, std::vector<std::string_view>> parts_;
};

OnnxTensor tensor_in(std::string_view value_info) {
  constexpr uint64_t kName = 1, kType = 2, kTensorType = 1, kElement = 1, kShape = 2, kDimension = 1, kExtent = 1;
  constexpr uint64_t kFloat = 1;
  const ProtoMessage value(value_info), type = value.message(kType).message(kTensorType);
  OnnxTensor tensor{std::string(value.bytes(kName)), type.number(kElement) == kFloat};
  for (const std::string_view dimension : type.message(kShape).all(kDimension)) {
    tensor.shape.push_back(std::max<int64_t>(int64_t(ProtoMessage(dimension).number(kExtent)), 0));
  }
  return tensor;
}

}  // namespace

OnnxOutline read_onnx_outline(std::string_view bytes) {
  constexpr uint64_t kVersion = 1, kGraph = 7, kOperatorSets = 8, kMetadata = 14, kKey = 1, kValue = 2;
  constexpr uint64_t kWeights = 5, kInputs = 11, kOutputs = 12, kWeightsName = 8, kWeightsLocation = 14;
  const ProtoMessage model(bytes), graph = model.message(kGraph);
  if (model.number(kVersion) == 0 || model.all(kOperatorSets).empty() || graph.all(kOutputs).empty()) {
    refuse_damaged_onnx();
  }
  OnnxOutline outline{.graph_crc32 = libdeflate_crc32(0, model.bytes(kGraph).data(), model.bytes(kGraph).size())};
  for (const std::string_view each : model.all(kMetadata)) {
    const ProtoMessage entry(each);
    outline.metadata[std::string(entry.bytes(kKey))] = entry.bytes(kValue);
  }
  std::set<std::string_view> weight_names;  // Old files list their weights among the inputs.
  for (const std::string_view each : graph.all(kWeights)) {
    const ProtoMessage weights(each);
    weight_names.insert(weights.bytes(kWeightsName));
    outline.has_external_weights |= weights.number(kWeightsLocation) != 0;
  }
  for (const std::string_view each : graph.all(kInputs)) {
    if (const OnnxTensor input = tensor_in(each); !weight_names.contains(input.name)) outline.inputs.push_back(input);
  }
  for (const std::string_view each : graph.all(kOutputs)) outline.outputs.push_back(tensor_in(each));
  return outline;
}

}  // namespace hfm
