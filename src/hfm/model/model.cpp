#include "hfm/model/model.h"

#include <algorithm>

#include "hfm/base/digest.h"
#include "hfm/base/json.h"
#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/data/labels.h"
#include "hfm/extractors/pretrained_extractor.h"

namespace hfm {
namespace {

constexpr const char* kDescription = "model.json";

/// All of a model but its head's arrays, which may be large.
Bundle bundle_without_head(const Model& model) {
  Bundle bundle = model.detector;
  model.extractor->save(bundle);
  if (model.confidence) {
    const Bundle& members = model.confidence->arrays();
    bundle.arrays.insert(members.arrays.begin(), members.arrays.end());
    bundle.texts.insert(members.texts.begin(), members.texts.end());
  }
  nlohmann::ordered_json description{{"version", Model::kFormatVersion},
                                     {"extractor", model.extractor->kind()},
                                     {"seed", model.seed},
                                     {"settings", nlohmann::ordered_json::parse(model.recipe.json())},
                                     {"labels", model.labels}};
  if (model.threshold) description["threshold"] = *model.threshold;
  bundle.texts[kDescription] = json_text(description, 1) + "\n";
  // JSON cannot hold a folder name that is not UTF-8, and a label must still equal it after loading.
  if (nlohmann::json::parse(json_text(model.labels)) != nlohmann::json(model.labels)) {
    for (const std::string& label : model.labels) bundle.texts["labels.bin"] += label + '\0';
  }
  return bundle;
}

/// Moves out the members of a folder.
Bundle take_members(Bundle& bundle, std::string_view prefix) {
  const auto take = [prefix](auto& from, auto& to) {
    for (auto member = from.begin(); member != from.end();) {
      const auto here = member++;
      if (here->first.starts_with(prefix)) to.insert(from.extract(here));
    }
  };
  Bundle taken;
  take(bundle.arrays, taken.arrays);
  take(bundle.texts, taken.texts);
  return taken;
}

std::vector<std::string> labels_in(const Bundle& bundle, const nlohmann::ordered_json& description) {
  auto labels = description.at("labels").get<std::vector<std::string>>();
  if (labels.size() > Model::kMostClasses) refuse("it has more than {} classes", Model::kMostClasses);
  if (const auto raw = bundle.texts.find("labels.bin"); raw != bundle.texts.end()) {
    std::string_view rest = raw->second;
    for (std::string& label : labels) {
      if (rest.empty()) refuse("labels.bin is too short");
      label = rest.substr(0, rest.find('\0'));
      rest.remove_prefix(std::min(rest.size(), label.size() + 1));
    }
  }
  for (std::string& label : labels) label = typed_label(label);  // As sources give them, or no truth would match.
  return labels;
}

SharedExtractor extractor_in(Bundle& bundle, const std::string& kind, const Recipe& recipe,
                             const SharedRuntime& runtime) {
  if (kind == "pretrained") {
    return pretrained_extractor(std::make_shared<PretrainedNetwork>(take_members(bundle, "pretrained/"), runtime),
                                recipe.input);
  }
  if (kind == "vectors") return load_vector_extractor(bundle);
  if (kind != "hfm") refuse("its extractor is of the unknown kind '{}'", kind);
  return hfm_extractor(recipe.input, Network::load(bundle, recipe.input.shape(), recipe.layers));
}

Model model_in(Bundle bundle, bool with_head, const SharedRuntime& runtime) {
  if (!bundle.texts.contains(kDescription)) refuse("it holds no {}", kDescription);
  const auto description = nlohmann::ordered_json::parse(bundle.texts[kDescription]);
  if (const int format = description.at("version"); format < 1 || format > Model::kFormatVersion) {
    refuse("it has format version {}, and hfm {} reads up to {}", format, version(), Model::kFormatVersion);
  }
  Model model{.recipe = Recipe::from_json(description.at("settings").dump(), kDescription),
              .seed = description.at("seed"),
              .labels = labels_in(bundle, description),
              .detector = take_members(bundle, "detector/")};
  if (description.contains("threshold")) model.threshold = description["threshold"].get<double>();
  model.extractor = extractor_in(bundle, description.value("extractor", "hfm"), model.recipe, runtime);
  if (with_head) model.head = make_head(take_members(bundle, "head/"), model.recipe.head.kind, model.head_space());
  if (Bundle arrays = take_members(bundle, "confidence/"); with_head && !arrays.arrays.empty()) {
    model.confidence = std::make_shared<Confidence>(std::move(arrays), model.head_space());
  }
  return model;
}

}  // namespace

const Network& Model::network() const {
  if (extractor->network() == nullptr) {
    refuse("the model has no layers of its own: it {}",
           extractor->vector_input() != nullptr ? "reads vectors" : "holds a pretrained network");
  }
  return *extractor->network();
}

int Model::head_layer() const {
  if (recipe.head.layer >= 0) return recipe.head.layer;
  return recipe.head.kind == HeadKind::vpl ? 0 : extractor->depth();
}

FeatureSpace Model::head_space() const {
  FeatureSpace space{extractor->shape(head_layer()), extractor->encoding(head_layer()), int(labels.size())};
  if (extractor->network() != nullptr) space.blocks = network().blocks(head_layer());
  return space;
}

std::vector<Prediction> Model::predict(Features input) const {
  if (!head) refuse("the model has no classifier");
  return head->predict(extractor->forward(std::move(input), head_layer()));
}

std::string Model::fingerprint() const {
  const Digest digest = bundle_without_head(*this).digest();
  return (head ? head->arrays().digest(digest) : digest).hex();
}

void save_model(const ByteSink& sink, const Model& model) {
  Bundle bundle = bundle_without_head(model);
  if (model.head) bundle.arrays.insert(model.head->arrays().arrays.begin(), model.head->arrays().arrays.end());
  double bytes = 0;
  for (const auto& member : bundle.arrays) bytes += double(member.second.bytes.size());
  if (bytes > double(Model::kMostBytes)) {
    refuse("the model would take {}, and the limit is {}; lower head.units", size_text(bytes),
           size_text(double(Model::kMostBytes)));
  }
  write_bundle(sink, bundle);
}

std::string model_bytes(const Model& model) {
  std::string bytes;
  save_model([&bytes](std::string_view part) { bytes += part; }, model);
  return bytes;
}

Model load_model(const ByteRange& bytes, const std::string& name, bool with_head, const SharedRuntime& runtime) {
  constexpr uint64_t kRoomForTexts = 1 << 28;
  Bundle bundle =
      naming(name, [&] { return read_bundle(bytes, Model::kMostBytes + kRoomForTexts, with_head ? "" : "head/"); });
  try {
    return model_in(std::move(bundle), with_head, runtime);
  } catch (const InputError& error) {
    refuse("{} is not a usable model: {}", name, error.what());
  } catch (const nlohmann::json::exception& error) {
    refuse("{} is not a usable model: its {} is damaged: {}", name, kDescription, error.what());
  }
}

}  // namespace hfm
