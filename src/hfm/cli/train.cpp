#include "hfm/tasks/train.h"

#include <cctype>

#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/extractors/pretrained_extractor.h"
#include "hfm/runtime/network_file.h"
#include "hfm/sources/annotated_scenes.h"
#include "hfm/sweep/best_setup.h"

namespace hfm::cli {
namespace {

std::string training_summary(const TrainResult& result, const Path& path) {
  const Model& model = result.model;
  if (!model.head && model.extractor->network() == nullptr) return fmt::format("Saved {}", path.string());
  if (!model.head) return fmt::format("Learned {} layers, and saved {}", model.network().depth(), path.string());
  const bool vectors = model.extractor->vector_input() != nullptr;
  std::string text = model.extractor->network() == nullptr
                         ? fmt::format("Trained on {} {} in {} classes, and saved {}\n", result.used,
                                       vectors ? "vectors" : "images", model.labels.size(), path.string())
                         : fmt::format("Trained on {} views of {}{} images in {} classes, and saved {}\n", result.views,
                                       result.used < result.count.images ? fmt::format("{} of the ", result.used) : "",
                                       result.count.images, model.labels.size(), path.string());
  if (model.recipe.head.holdout == 0) return text;
  if (!result.estimate) {
    return text + "No estimate of accuracy: that needs a class with two images, or groups, that differ";
  }
  return text + result.estimate->text(vectors ? "vector" : "image", model.labels.size());
}

/// A line for whoever got a poor estimate on photographs, as opposed to cut-outs or small glyphs.
std::string pretrained_advice(const TrainResult& result, const Source& source) {
  constexpr double kPoorAccuracy = 0.8;
  constexpr int kLeastSide = 32;
  constexpr size_t kSurveyed = 20;
  if (result.model.extractor->network() == nullptr || !result.estimate || result.estimate->accuracy >= kPoorAccuracy)
    return "";
  const Survey survey = source.survey(kSurveyed);
  if (survey.masked > 0 || std::min(survey.width, survey.height) < kLeastSide) return "";
  return "\nOn varied photographs a pretrained network often does far better: see --network, and docs/pretrained.md";
}

/// Single letters, and numbers such as 1.5 and 15, differ on purpose.
void note_similar_labels(const Context& context, const std::vector<std::string>& labels) {
  std::map<std::string, std::string_view> first_with;
  for (const std::string& label : labels) {
    std::string letters = lower_case(label);
    const auto is_mark = [](uint8_t letter) { return std::isspace(letter) != 0 || std::ispunct(letter) != 0; };
    if (label.find_first_of("0123456789") == std::string::npos) std::erase_if(letters, is_mark);
    const auto [first, is_new] = first_with.try_emplace(letters, label);
    if (is_new || letters.size() < 3) continue;
    return context.note(
        printable(fmt::format("'{}' and '{}' are two classes; check the spelling", first->second, label)));
  }
}

/// What to train, by the options alone or by a sweep's best setup and the options that change it.
BestSetup training_request(const Invocation& invocation) {
  const bool detector = invocation.has("--detector");
  if (!invocation.has("--from")) {
    if (!invocation.has("SOURCE")) refuse("SOURCE is required; see 'hfm train --help'");
    return {.detector = detector,
            .seed = invocation.seed(),
            .recipe = invocation.has("--network") ? Recipe() : invocation.recipe(detector),
            .data = {.source = invocation.source_options(), .boxes = invocation.text("--boxes")}};
  }
  if (invocation.has("--preset") || invocation.has("--network"))
    refuse("--from takes the sweep's settings, so it goes with neither --preset nor --network");
  const Context& context = invocation.context();
  const std::string folder = invocation.text("--from");
  BestSetup best;
  context.group.together([&] { best = read_best_setup(folder); });
  if (detector && !best.detector) refuse("{}: the sweep trained classifiers, not a detector", folder);
  if (!best.finished)
    context.note(fmt::format("{}: not all cells are done, so these are the best settings so far", folder));
  context.describe_input("sweep",
                         fmt::format("the settings of {}{}{}", folder, best.choices.empty() ? "" : ": ", best.choices));
  best.recipe.apply(invocation.assignments());
  best.recipe.check();
  if (invocation.has("--seed")) best.seed = invocation.seed();
  if (invocation.has("SOURCE")) {
    best.data.source = invocation.source_options();
    best.data.boxes.clear();
  } else if (Inputs::identity_of(invocation.source_options()) != Inputs::identity_of({})) {
    refuse("--from reads the sweep's data as its job says; to read it otherwise, give SOURCE too");
  }
  best.data.boxes =
      invocation.text("--boxes", best.data.boxes.empty() && !invocation.has("SOURCE") ? "none" : best.data.boxes);
  return best;
}

Reply run_train(const Invocation& invocation) {
  const Context& context = invocation.context();
  const BestSetup request = training_request(invocation);
  const bool detector = request.detector;
  if (invocation.has("--boxes") && !detector) refuse("--boxes needs --detector");
  if (invocation.has("--network") && detector) refuse("a detector learns its own layers, so it takes no --network");
  std::optional<ChosenNetwork> pretrained;
  if (invocation.has("--network")) pretrained.emplace(invocation);
  TrainOptions options{.recipe = pretrained ? pretrained->recipe : request.recipe,
                       .seed = request.seed,
                       .keeps_pictures = !invocation.has("--no-pictures")};
  const Destination output = invocation.destination();
  if (!output) refuse("--output needs the name of a file");
  const auto [source, boxes] =
      open_scenes(context, request.data.source, detector ? request.data.boxes : "none", SceneUse::training);
  const bool learns_classes = detector ? !boxes : options.recipe.head.kind != HeadKind::none;
  if (learns_classes) refuse_parts_as_classes(*source);
  options.clutter = choose_clutter(context, invocation.text("--clutter"), options.recipe.views);
  if (!request.data.network.empty()) {
    std::vector<Assignment> settings;
    for (const std::string& each : request.data.network_settings) settings.push_back(parse_assignment(each, "--from"));
    options.extractor = pretrained_extractor(context, read_network(context, request.data.network, settings), *source,
                                             options.recipe.input);
  }
  if (!invocation.has("--clutter") && !request.data.clutter.empty()) {
    options.clutter = open_source(context, {.paths = request.data.clutter, .uses_labels = false});
  }
  if (detector) {
    const TrainDetectorResult result = train_detector_to_file(context, source, options, boxes, output);
    note_similar_labels(context, result.model.labels);
    return {result.summary(), result.measures()};
  }
  if (pretrained) options.extractor = pretrained->extractor_for(context, *source);
  const TrainResult result = train_to_file(context, source, options, output);
  note_similar_labels(context, result.model.labels);
  return {training_summary(result, output.path) + pretrained_advice(result, *source), result.measures()};
}

const Registration kTrain(
    {.name = "train",
     .summary = "Learn a classifier, or a detector, from labelled images or vectors",
     .reads_source = true,
     .source_optional = true,
     .uses_groups = true,
     .takes_settings = true,
     .resumable = true,
     .options =
         {{"--output", "MODEL", "The model file to write", true},
          {"--network", "FILE", "A pretrained network in ONNX, in place of layers that are learned"},
          {"--from", "SWEEP_DIR", "Take a sweep's best settings, and with no SOURCE all of its training data"},
          {"--no-pictures", "", "Keep no small pictures of training images in the model; reports then show only names"},
          {"--clutter", "SOURCE", "Backgrounds for cut-outs: photographs, 'synthetic' or 'none' (the preset's)"},
          {"--detector", "", "Learn to find the objects in scenes, for 'hfm detect'"},
          {"--boxes", "PATH",
           "With --detector: the scenes' boxes, as CSV, COCO, VOC, YOLO or CVAT, or 'none' (those beside them)"}},
     .run = run_train});

}  // namespace
}  // namespace hfm::cli
