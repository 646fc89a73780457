#include "hfm/pretrained/pretrained_network.h"

#include <utility>

#include "hfm/base/digest.h"
#include "hfm/base/json.h"
#include "hfm/parallel/threads.h"
#include "hfm/pretrained/resizing.h"

namespace hfm {
namespace {

constexpr const char* kOnnxMember = "pretrained/network.onnx";
constexpr const char* kPlanMember = "pretrained/network.json";
constexpr size_t kMostFeatures = size_t{1} << 24;

void normalise(const Image& image, const NetworkPlan& plan, float* out) {
  const size_t cells = image.shape.plane_cells(), planes = plan.mean.size();
  for (size_t plane = 0; plane < planes; ++plane) {
    const uint8_t* const from =
        image.plane(int(plan.settings.channels == ChannelOrder::bgr ? planes - 1 - plane : plane));
    const auto gain = float(1 / (255 * plan.deviation[plane])),
               offset = float(plan.mean[plane] / plan.deviation[plane]);
    if (plan.planes_last) {
      for (size_t i = 0; i < cells; ++i) out[i * planes + plane] = float(from[i]) * gain - offset;
    } else {
      for (size_t i = 0; i < cells; ++i) out[plane * cells + i] = float(from[i]) * gain - offset;
    }
  }
}

}  // namespace

PretrainedNetwork::PretrainedNetwork(std::string name, std::string onnx, const std::vector<Assignment>& changes,
                                     SharedRuntime runtime)
    : name_(std::move(name)), onnx_(std::move(onnx)), runtime_(std::move(runtime)) {
  const OnnxOutline outline = read_onnx_outline(onnx_);
  if (outline.metadata.contains("hfm.name")) name_ = outline.metadata.at("hfm.name");
  make_plan(outline, changes);
  auto compiled = borrow();
  features_ = output_layout(compiled->output_shape(), plan_.settings).features;
  if (features_ > kMostFeatures) refuse("it gives {} features, and the limit is {}", features_, kMostFeatures);
  give_back(std::move(compiled));
}

PretrainedNetwork::PretrainedNetwork(Bundle members, SharedRuntime runtime) : runtime_(std::move(runtime)) {
  for (const char* member : {kOnnxMember, kPlanMember}) {
    if (!members.texts.contains(member)) refuse("it holds no {}", member);
  }
  onnx_ = std::move(members.texts.at(kOnnxMember));
  const auto stored = nlohmann::json::parse(members.texts.at(kPlanMember));
  name_ = stored.at("name");
  features_ = stored.at("features");
  if (features_ == 0 || features_ > kMostFeatures) refuse("{} gives an impossible number of features", kPlanMember);
  std::vector<Assignment> settings;
  for (const auto& item : stored.at("settings").items()) {
    const auto& value = item.value();
    settings.push_back({"pretrained." + item.key(), value.is_string() ? value.get<std::string>() : value.dump()});
  }
  make_plan(read_onnx_outline(onnx_), settings);
}

void PretrainedNetwork::make_plan(const OnnxOutline& outline, const std::vector<Assignment>& changes) {
  plan_ = plan_network(outline, changes, !runtime_ || runtime_->has_bfloat16());
  fingerprint_ = Digest().add(onnx_).add(settings_key(plan_.settings)).hex();
}

std::string PretrainedNetwork::precision() const {
  return plan_.settings.precision == Precision::bfloat16 ? "bfloat16" : "float32";
}

std::string PretrainedNetwork::description() const {
  return fmt::format("{}, from {}×{} pixels to {}, in {}", printable(name_), plan_.settings.width,
                     plan_.settings.height, counted(features_, "feature"), precision());
}

void PretrainedNetwork::save(Bundle& bundle) const {
  const auto settings = nlohmann::ordered_json::parse(settings_key(plan_.settings)).front();
  bundle.texts[kPlanMember] = json_text({{"name", name_}, {"features", features_}, {"settings", settings}}, 1) + "\n";
  bundle.texts[kOnnxMember] = onnx_;
}

void PretrainedNetwork::check() const {
  if (!runtime_) refuse("the model has a pretrained network, but was loaded without a runtime for it");
  runtime_->require();
  require_memory(double(onnx_.size()) * (thread_count() + 1), "a copy of the network for each thread",
                 "lower `threads`");
}

std::unique_ptr<CompiledNetwork> PretrainedNetwork::borrow() const {
  if (const std::scoped_lock lock(guard_); !idle_.empty()) {
    auto compiled = std::move(idle_.back());
    idle_.pop_back();
    return compiled;
  }
  if (!runtime_) check();
  return runtime_->compile(onnx_, plan_.input_shape(), plan_.settings.output, plan_.settings.precision);
}

void PretrainedNetwork::give_back(std::unique_ptr<CompiledNetwork> compiled) const {
  const std::scoped_lock lock(guard_);
  idle_.push_back(std::move(compiled));
}

void PretrainedNetwork::embed(const Image& image, float* out) const {
  auto compiled = borrow();
  const OutputLayout layout = output_layout(compiled->output_shape(), plan_.settings);
  if (layout.features != features_) refuse("the network gives {} features, not {}", layout.features, features_);
  normalise(resized_for_network(image, plan_.settings), plan_, compiled->input().data());
  const std::span<const float> output = compiled->run();
  for (size_t feature = 0; feature < features_; ++feature) {
    float sum = 0;
    for (size_t place = 0; place < layout.places; ++place) {
      sum += output[feature * layout.feature_step + place * layout.place_step];
    }
    out[feature] = sum / float(layout.places);
  }
  give_back(std::move(compiled));
}

}  // namespace hfm
