#include "tasks/train.h"

#include "cli/command.h"
#include "detect/box_files.h"
#include "synth/clutter.h"
#include "tasks/train_detector.h"

namespace hfm::cli {
namespace {

std::string training_summary(const TrainResult& result, const Path& path) {
  const Model& model = result.model;
  if (!model.head) return fmt::format("Learned {} layers, and saved {}", model.network.depth(), path.string());
  std::string text = fmt::format("Trained on {} views of {}{} images in {} classes, and saved {}\n", result.views,
                                 result.used < result.count.images ? fmt::format("{} of the ", result.used) : "",
                                 result.count.images, model.labels.size(), path.string());
  if (model.recipe.head.holdout == 0) return text;
  if (!result.estimated_accuracy) {
    return text + "No estimate of accuracy: that needs a class with two images, or groups, that differ";
  }
  return text + fmt::format("Estimated accuracy: {:.1f}%, on {} images that a trial fit never saw",
                            100 * *result.estimated_accuracy, result.held_out);
}

Reply run_train(const Invocation& invocation) {
  const Group& world = invocation.world();
  const bool detector = invocation.has("--detector");
  if (invocation.has("--boxes") && !detector) refuse("--boxes needs --detector");
  TrainOptions options{
      .recipe = invocation.recipe(detector), .seed = invocation.seed(), .output = invocation.destination()};
  if (!options.output) refuse("--output needs the name of a file");
  const SharedSource source = open_source(world, invocation.source_options());
  options.clutter = choose_clutter(world, invocation.text("--clutter"), options.recipe.views);
  if (detector) {
    const auto boxes = invocation.has("--boxes") ? read_boxes(world, invocation.text("--boxes"), *source) : nullptr;
    const TrainDetectorResult result = train_detector(world, source, options, boxes);
    return {result.summary(), result.measures()};
  }
  const TrainResult result = train(world, source, options);
  return {training_summary(result, options.output.path), result.measures()};
}

const Registration kTrain(
    {.name = "train",
     .summary = "Learn a classifier, or a detector, from labelled images",
     .reads_source = true,
     .takes_settings = true,
     .options = {{"--output", "MODEL", "The model file to write", true},
                 {"--clutter", "SOURCE", "Backgrounds for cut-outs: photographs, 'synthetic' or 'none' (the preset's)"},
                 {"--detector", "", "Learn to find the objects in scenes, for 'hfm detect'"},
                 {"--boxes", "FILE", "With --detector: SOURCE holds scenes, and this CSV or COCO file their boxes"}},
     .run = run_train});

}  // namespace
}  // namespace hfm::cli
