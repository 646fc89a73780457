#include <algorithm>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/codecs/codecs.h"
#include "hfm/model/detection.h"
#include "hfm/model/evidence_map.h"
#include "hfm/model/predict.h"
#include "hfm/outputs/drawing.h"
#include "hfm/outputs/model_file.h"
#include "hfm/report/montage.h"

namespace hfm::cli {
namespace {

constexpr int kMostShownProfiles = 512, kProfileZoom = 6, kPlaneSide = 128;

using NamedPictures = std::vector<std::pair<std::string, Image>>;

Reply describe_model(const Model& model) {
  const InputSettings* images = model.extractor->image_input();
  const Shape input = images != nullptr ? images->shape() : model.extractor->shape(0);
  const Network network = model.extractor->network() != nullptr ? model.network() : Network(input);
  Reply reply{model.extractor->vector_input() != nullptr
                  ? fmt::format("input: vectors of {} features\n", input.cells())
                  : fmt::format("input: {}×{}, {}\n", input.width, input.height, input.planes == 1 ? "grey" : "colour"),
              {{"settings", nlohmann::ordered_json::parse(model.recipe.json())},
               {"labels", model.labels},
               {"detector", model.is_detector()}}};
  for (int layer = 1; layer <= network.depth(); ++layer) {
    const Shape shape = network.shape(layer);
    const Shape profile = network.profiles(layer).shape;
    const LayerSettings& settings = network.settings(layer);
    const std::string planes = settings.pooling == Pooling::grids ? fmt::format("on grids of {}", settings.grids)
                                                                  : fmt::format("of {}×{}", shape.width, shape.height);
    reply.text += fmt::format("layer {}: {} planes {}, from profiles of {}×{}{}{}\n", layer, settings.planes, planes,
                              profile.width, profile.height, network.banks(layer).size() > 1 ? " and up" : "",
                              settings.source(layer) == layer - 1 ? "" : fmt::format(" over layer {}", settings.from));
    reply.json["layers"].push_back({shape.planes, shape.height, shape.width});
  }
  if (model.is_detector()) reply.text += fmt::format("detector: {} classes\n", model.labels.size());
  if (model.head) {
    reply.json["units"] = model.head->units();
    reply.text += fmt::format("head: {} on layer {}, with {} units for {} classes\n",
                              reply.json["settings"]["head"].value("kind", ""), model.head_layer(), model.head->units(),
                              model.labels.size());
  }
  return reply;
}

void add_profile_pictures(const Network& network, NamedPictures& pictures) {
  for (int layer = 1; layer <= network.depth(); ++layer) {
    for (Profiles bank : network.banks(layer)) {
      const std::string size = network.banks(layer).size() > 1 ? fmt::format("-{}", bank.shape.width) : "";
      bank.count = std::min(bank.count, kMostShownProfiles);
      bank.weights.resize(size_t(bank.count) * bank.shape.cells());
      pictures.emplace_back(fmt::format("layer{}-profiles{}.png", layer, size), profiles_picture(bank, kProfileZoom));
    }
  }
}

Image enlarged_planes(const Features& planes) {
  return planes_picture(planes, 0, std::clamp(kPlaneSide / std::max(planes.shape.width, planes.shape.height), 1, 8));
}

/// A detector takes the image as a scene, at its own size.
void add_plane_pictures(const Model& model, const Path& path, NamedPictures& pictures) {
  const Network& network = model.network();
  const Image image = read_image(path, model.is_detector() ? scene_input(model) : model.recipe.input);
  pictures.emplace_back("input.png", image);
  Features pixels(image.shape, Encoding::pixel, 1);
  std::ranges::copy(image.pixels, pixels.bytes.begin());
  for (int layer = 1; layer <= network.depth(); ++layer) {
    const Shape shape = network.scene_shape(image.shape, layer);
    if (shape.cells() == 0 || network.settings(layer).pooling == Pooling::grids) continue;
    const Features planes = model.is_detector() ? network.forward_scene(image.pixels.data(), image.shape, layer,
                                                                        {0, 0, shape.width, shape.height})
                                                : network.forward(pixels, 0, layer);
    pictures.emplace_back(fmt::format("layer{}-planes.png", layer), enlarged_planes(planes));
  }
  if (!model.is_detector()) return;
  const Detector detector = detector_of(model);
  const Features responses = detector.responses(image);
  if (responses.shape.cells() > 0) pictures.emplace_back("responses.png", enlarged_planes(responses));
  pictures.emplace_back("finds.png", drawn_detections(image, detector.find(image), model.labels));
}

/// States a classifier's answer, and draws where the evidence for it lies.
void add_answer(const Model& model, const Path& path, Reply& reply, NamedPictures& pictures) {
  constexpr size_t kClassesNamed = 3;
  const Image image = read_image(path, *model.extractor->image_input());
  const Features features = head_features(model, {image});
  const Answer answer = answers_for(model, features, kClassesNamed)[0];
  const std::string& label = model.labels[size_t(answer.label)];
  reply.json["answer"] = {{"label", label}, {"score", answer.score}};
  reply.text += fmt::format("answer: {}, with a score of {:.3f}\n", printable(label), answer.score);
  if (model.confidence) {
    const Exemplars& exemplars = model.confidence->exemplars();
    const std::string& nearest = exemplars.id(exemplars.nearest(features)[0].exemplar);
    const bool novel = answer.novelty > model.confidence->novelty_limit(Confidence::kUsualShareKept);
    reply.json["answer"].update(
        {{"probability", answer.probability}, {"novelty", answer.novelty}, {"nearest", nearest}});
    reply.text += fmt::format("probability: {:.3f}", answer.probability);
    for (const auto& [other, probability] : answer.runners_up) {
      reply.text += fmt::format("; {} {:.3f}", printable(model.labels[size_t(other)]), probability);
    }
    reply.text += fmt::format("\nnovelty: {:.2f}{}\nnearest training image: {}\n", answer.novelty,
                              novel ? ", which --reject would mark" : "", printable(nearest));
  }
  reply.text += "evidence.png is red where the image speaks for the answer, and blue where it speaks against it\n";
  pictures.emplace_back("evidence.png", evidence_picture(image, evidence_map(model, image, answer.label)));
}

Reply run_inspect(const Invocation& invocation) {
  const Context& context = invocation.context();
  const Model model = read_model(context, invocation.text("MODEL"));
  Reply reply = describe_model(model);
  if (invocation.has("--toml")) return {model.recipe.toml(), reply.json};
  Destination folder = invocation.destination();
  if (!folder && !invocation.has("IMAGE")) {
    if (model.extractor->network() == nullptr) return reply;
    reply.text +=
        "For pictures of the profiles and the settings as a file for --config, add -o DIR; for pictures of the planes, "
        "name an image too.\n";
    return reply;
  }
  if (!folder) folder.path = "hfm-inspect";

  NamedPictures pictures;
  Provenance provenance{"inspect", {{"model", model.fingerprint()}}};
  context.group.on_root([&] {
    const bool is_pretrained = model.extractor->network() == nullptr && model.extractor->image_input() != nullptr;
    if (!is_pretrained) add_profile_pictures(model.network(), pictures);
    if (!invocation.has("IMAGE")) return;
    if (!is_pretrained) add_plane_pictures(model, invocation.text("IMAGE"), pictures);
    if (model.head) add_answer(model, invocation.text("IMAGE"), reply, pictures);
    provenance.facts["image"] = Digest().add(read_file(invocation.text("IMAGE"))).hex();
    reply.json.update(ImageCount{.images = 1}.measures());
  });
  const FolderOutput output(context, folder, provenance,
                            {"hfm-settings.toml", "input.png", "evidence.png", "responses.png", "finds.png",
                             "layer*-profiles*.png", "layer*-planes.png"});
  context.group.on_root([&] {
    write_file(folder.path / "hfm-settings.toml", model.recipe.toml());
    for (const auto& [name, picture] : pictures) {
      write_file(folder.path / name, encode_png(picture));
      reply.json["pictures"].push_back(name);
      reply.text += fmt::format("wrote {}\n", printable((folder.path / name).string()));
    }
  });
  return reply;
}

const Registration kInspect({.name = "inspect",
                             .summary = "Describe and draw a model, and explain its answer for one image",
                             .options = {{"MODEL", "", "A model from 'hfm train'", true},
                                         {"IMAGE", "", "An image, or for a detector a scene"},
                                         {"--toml", "",
                                          "Print the settings as training resolved them, as a file for --config"},
                                         {"--output", "DIR", "The folder for the pictures (with IMAGE, hfm-inspect)"}},
                             .run = run_inspect});

}  // namespace
}  // namespace hfm::cli
