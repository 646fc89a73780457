#include <algorithm>

#include "hfm/cli/command.h"
#include "hfm/detect/scales.h"
#include "hfm/tasks/synth.h"

namespace hfm::cli {
namespace {

constexpr int64_t kMostPictures = 100'000'000;

/// `defaults` stand between the preset and what the user typed.
SynthOptions synth_options(const Invocation& invocation, std::vector<Assignment> defaults) {
  const Destination output = invocation.destination();
  if (output.path.extension() != ".tar")
    refuse("the output is a tar file, so {} must end in .tar", output.path.string());
  std::ranges::move(invocation.assignments(), std::back_inserter(defaults));
  const Recipe recipe = make_recipe(invocation.text("--preset", "default"), defaults);
  SynthOptions options{.input = recipe.input, .views = recipe.views, .seed = invocation.seed(), .output = output};
  options.views.count = int(invocation.whole("--count", 1, kMostPictures).value_or(options.views.count));
  options.clutter = choose_clutter(invocation.context(), invocation.text("--clutter"), options.views);
  return options;
}

Reply views_command(const Invocation& invocation) {
  const SynthOptions options = synth_options(invocation, {});
  const SharedSource source = open_source(invocation.context(), invocation.source_options());
  const SynthResult result = synth_views(invocation.context(), *source, options);
  Reply reply{fmt::format("{} views written to {}\n", result.made, options.output.path.string()),
              result.count.measures()};
  reply.json["views"] = result.made;
  return reply;
}

Reply scenes_command(const Invocation& invocation) {
  SceneSettings settings;
  std::vector<Assignment> plain = {{"views.clutter", "synthetic"}, {"views.count", "0"}};
  for (const char* key : {"rotate", "scale", "shear", "elastic", "noise"})
    plain.push_back({fmt::format("views.{}", key), "0"});
  const SynthOptions options = synth_options(invocation, plain);
  if (options.views.count > 0) settings.count = options.views.count;
  settings.objects = int(invocation.whole("--objects", 0, 100000).value_or(settings.objects));
  settings.width = int(invocation.whole("--width", 1, 16384).value_or(0));
  settings.height = int(invocation.whole("--height", 1, 16384).value_or(0));
  const Scales scales = Scales::parse(invocation.text("--scales", "1"));
  settings.smallest = scales.least;
  settings.largest = scales.most;
  const Path boxes = invocation.text("--boxes", Path(options.output.path).replace_extension(".csv"));

  const SharedSource source = open_source(invocation.context(), invocation.source_options());
  const SynthResult result = synth_scenes(invocation.context(), source, options, settings, boxes);
  Reply reply{fmt::format("{} scenes written to {}, and their boxes to {}\n", result.made, options.output.path.string(),
                          boxes.string()),
              result.count.measures()};
  reply.json["scenes"] = result.made;
  reply.json["boxes"] = boxes.string();
  return reply;
}

const Registration kSynthViews(
    {.name = "synth views",
     .summary = "Write turned, scaled, shifted and noisy views of the images, over clutter",
     .reads_source = true,
     .takes_settings = true,
     .options = {{"--output", "OUT.tar", "The views, in a folder for each class", true},
                 {"--count", "N", "How many views (views.count, or 2000 if that is 0)"},
                 {"--clutter", "SOURCE",
                  "Photographs to lie behind the masks, or 'synthetic' or 'none' (views.clutter)"}},
     .run = views_command});

const Registration kSynthScenes(
    {.name = "synth scenes",
     .summary = "Write scenes with several of the images in each, and their boxes",
     .reads_source = true,
     .takes_settings = true,
     .options = {{"--output", "OUT.tar", "The scenes", true},
                 {"--boxes", "FILE", "Their boxes, as CSV or COCO .json (OUT.csv)"},
                 {"--count", "N", "How many scenes (100)"},
                 {"--objects", "N", "Objects in each scene (5)"},
                 {"--width", "N", "Width in pixels (256, or more if the objects need it)"},
                 {"--height", "N", "Height in pixels (likewise)"},
                 {"--scales", "MIN:MAX", "The objects' sizes, as multiples of the input's (1:1)"},
                 {"--clutter", "SOURCE", "Photographs for the background, or 'synthetic' or 'none' (synthetic)"}},
     .run = scenes_command});

}  // namespace
}  // namespace hfm::cli
