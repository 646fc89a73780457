#include "hfm/pretrained/network_plan.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hfm/base/error.h"
#include "hfm/base/number_list.h"

namespace hfm {
namespace {

std::string extents_text(const std::vector<int64_t>& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) extents.push_back(extent > 0 ? std::to_string(extent) : "?");
  return extents.empty() ? "no known shape" : joined(extents, "×");
}

std::string tensor_names(const std::vector<OnnxTensor>& tensors) {
  std::vector<std::string> names;
  for (const OnnxTensor& tensor : tensors) names.push_back("'" + printable(tensor.name) + "'");
  return joined(names, ", ");
}

void check_whole(const OnnxOutline& outline) {
  if (outline.has_external_weights) {
    refuse("its weights lie in another file; join them with onnx.save(onnx.load(FILE), NEW_FILE)");
  }
  const auto recorded = outline.metadata.find("hfm.crc32");
  if (recorded != outline.metadata.end() && recorded->second != std::to_string(outline.graph_crc32)) {
    refuse("it is damaged, or has changed since it was exported: the checksum in its hfm.crc32 differs");
  }
}

void plan_input(const std::vector<OnnxTensor>& inputs, NetworkPlan& plan) {
  if (inputs.size() != 1) {
    refuse("it is not a network for images alone: it has {} {}", counted(inputs.size(), "input"), tensor_names(inputs));
  }
  const std::vector<int64_t>& shape = inputs[0].shape;
  const auto counts_planes = [&](size_t axis) { return shape[axis] == 1 || shape[axis] == 3; };
  if (shape.size() != 4 || !(counts_planes(1) || counts_planes(3) || shape[1] == 0)) {
    refuse("it is not a network for images: its input {} has {}, not N×C×H×W or N×H×W×C with 1 or 3 channels",
           tensor_names(inputs), extents_text(shape));
  }
  if (!inputs[0].is_float) refuse("its input {} is not of float32", tensor_names(inputs));
  plan.planes_last = !counts_planes(1) && counts_planes(3);
  plan.planes = shape[plan.planes_last ? 3 : 1] == 1 ? 1 : 3;
  const auto fill = [](int& side, int64_t fixed, std::string_view name) {
    constexpr int64_t kLongest = 4096;
    if (fixed > kLongest) refuse("its input has a {} of {}, and the limit is {}", name, fixed, kLongest);
    if (side > 0 && fixed > 0 && side != fixed) refuse("pretrained.{} is {}, but it takes only {}", name, side, fixed);
    if (side == 0) side = int(fixed);
  };
  fill(plan.settings.height, shape[plan.planes_last ? 1 : 2], "height");
  fill(plan.settings.width, shape[plan.planes_last ? 2 : 3], "width");
}

void ask_for_missing(const OnnxOutline& outline, const PretrainedSettings& settings) {
  std::vector<std::string> missing;
  if (settings.width == 0) missing.emplace_back("pretrained.width");
  if (settings.height == 0) missing.emplace_back("pretrained.height");
  if (settings.mean.empty()) missing.emplace_back("pretrained.mean");
  if (settings.deviation.empty()) missing.emplace_back("pretrained.std");
  if (settings.output.empty()) missing.push_back(fmt::format("pretrained.output ({})", tensor_names(outline.outputs)));
  if (!missing.empty()) refuse("it does not record how it is used, so set {}", joined(missing, ", "));
}

std::vector<double> for_each_plane(const std::string& text, int planes, std::string_view name, bool positive) {
  std::vector<double> numbers = parse_number_list(text);
  if (numbers.size() == 1) numbers = std::vector(size_t(planes), numbers.front());
  const auto is_allowed = [=](double number) { return std::isfinite(number) && (number > 0 || !positive); };
  if (numbers.size() != size_t(planes) || !std::ranges::all_of(numbers, is_allowed)) {
    refuse("pretrained.{} must be one number{}{}, not '{}'", name, positive ? " above 0" : "",
           planes == 3 ? ", or three with commas between them" : "", printable(text));
  }
  return numbers;
}

}  // namespace

std::array<int64_t, 4> NetworkPlan::input_shape() const {
  if (planes_last) return {1, settings.height, settings.width, planes};
  return {1, planes, settings.height, settings.width};
}

NetworkPlan plan_network(const OnnxOutline& outline, const std::vector<Assignment>& changes, bool has_bfloat16) {
  check_whole(outline);
  NetworkPlan plan;
  PretrainedSettings& settings = plan.settings;
  Settings bound;
  bound.section("pretrained", settings);
  for (const Setting& setting : bound.all()) {
    const auto recorded = outline.metadata.find("hfm" + setting.key.substr(setting.key.find('.')));
    if (recorded != outline.metadata.end()) bound.assign({setting.key, recorded->second, "its metadata"});
  }
  for (const Assignment& change : changes) bound.assign(change);

  plan_input(outline.inputs, plan);
  if (settings.output.empty() && outline.outputs.size() == 1) settings.output = outline.outputs[0].name;
  ask_for_missing(outline, settings);
  const auto output = std::ranges::find(outline.outputs, settings.output, &OnnxTensor::name);
  if (output == outline.outputs.end()) {
    refuse("pretrained.output is '{}', but it has only {}", printable(settings.output), tensor_names(outline.outputs));
  }
  if (!output->is_float) refuse("its output {} is not of float32", tensor_names({*output}));
  plan.mean = for_each_plane(settings.mean, plan.planes, "mean", false);
  plan.deviation = for_each_plane(settings.deviation, plan.planes, "std", true);
  if (settings.precision != Precision::float32) {
    settings.precision = has_bfloat16 ? Precision::bfloat16 : Precision::float32;
  }
  return plan;
}

OutputLayout output_layout(const std::vector<int64_t>& shape, const PretrainedSettings& settings) {
  const auto count = size_t(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  const bool is_vector = std::ranges::count_if(shape, [](int64_t extent) { return extent != 1; }) <= 1;
  if (count == 0) refuse("its output '{}' is empty", printable(settings.output));
  if (is_vector || settings.pooling == OutputPooling::none) return {count};
  const bool tokens = shape.size() == 3 && shape[0] == 1, planes = shape.size() == 4 && shape[0] == 1;
  if (tokens && settings.pooling == OutputPooling::first) return {size_t(shape[2])};
  if (settings.pooling == OutputPooling::mean) {
    if (tokens) return {size_t(shape[2]), size_t(shape[1]), 1, size_t(shape[2])};
    if (planes) return {size_t(shape[1]), count / size_t(shape[1]), count / size_t(shape[1]), 1};
  }
  refuse("its output '{}' has {}, so set pretrained.pooling to {}", printable(settings.output), extents_text(shape),
         tokens   ? "first, mean or none"
         : planes ? "mean or none"
                  : "none");
}

}  // namespace hfm
