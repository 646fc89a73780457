// A tour on objects that the program draws itself: classifying, the same from plain pixels, and detecting.

#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/codecs/codecs.h"
#include "hfm/model/detection.h"
#include "hfm/outputs/drawing.h"
#include "hfm/outputs/model_file.h"
#include "hfm/report/detect_page.h"
#include "hfm/report/montage.h"
#include "hfm/report/page.h"
#include "hfm/synth/paperclips.h"
#include "hfm/synth/scenes.h"
#include "hfm/tasks/classify.h"
#include "hfm/train/train_detector.h"

namespace hfm::cli {
namespace {

constexpr int kClips = 8, kClipViews = 60, kClipSide = 64;
constexpr size_t kDemoTestViews = 1000, kDemoScenes = 20, kShownViews = 16;

/// The first images of a source, one class after the other.
Image first_images(const Source& source, size_t step) {
  std::vector<size_t> indices;
  for (size_t index = 0; index < source.size() && indices.size() < kShownViews; index += step) indices.push_back(index);
  std::vector<Image> images(indices.size());
  source.read(indices, {}, [&](size_t place, Image image) { images[place] = std::move(image); });
  return montage(images, kShownViews / 2);
}

struct Demo {
  const Context& context;
  uint64_t seed;
  SharedSource examples = paperclips(kClips, kClipViews, kClipSide, seed, "examples");
  SharedSource unseen = paperclips(kClips, kClipViews, kClipSide, seed, "unseen");
  InputSettings input{.width = kClipSide, .height = kClipSide};
  Clutter new_clutter = Clutter::synthetic(input.shape(), seed + 1);

  /// The objects from new directions, turned, scaled and shifted over new clutter.
  SharedSource test_views() const {
    const std::vector<size_t> shown = balanced_choice(classes_of(*unseen).of_item, kDemoTestViews, seed, "demo");
    const Features pixels = ViewMaker(ViewSettings(), new_clutter, seed, "demo").views(*unseen, input, shown, 0).pixels;
    std::vector<Image> images;
    std::vector<std::string> labels;
    for (size_t row = 0; row < pixels.rows; ++row) {
      std::copy(pixels.row(row), pixels.row(row + 1), images.emplace_back(pixels.shape).pixels.begin());
      labels.push_back(unseen->label(shown[row]));
    }
    return mapped_source("test views", std::move(images), std::move(labels));
  }

  Model classifier(std::vector<Assignment> changes) const {
    changes.push_back({"views.count", "8000"});
    return train(context, examples, {.recipe = make_recipe("default", changes), .seed = seed, .estimate = false}).model;
  }

  Model detector() const {
    const Recipe recipe = make_recipe("default", {{"views.count", "4000"}, {"detector.units", "1000"}}, true);
    return train_detector(context, examples, {.recipe = recipe, .seed = seed, .estimate = false}).model;
  }

  SceneSet scenes() const {
    return scene_set(SceneMaker(unseen, input, ViewSettings().clean(), {}, new_clutter, seed), kDemoScenes);
  }
};

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

Reply run_demo(const Invocation& invocation) {
  const Context& context = invocation.context();
  const Path folder = invocation.text("--output", "hfm-demo");
  const FolderOutput output(context, {folder, invocation.has("--force")},
                            {"demo", {{"seed", std::to_string(invocation.seed())}}},
                            {"report.html", "scene.png", "finds.png", "paperclips.hfm", "paperclips-detector.hfm"});
  context.note(fmt::format("Drawing {} bent wires from {} directions each, and learning them", kClips, kClipViews));
  const Demo demo{context, invocation.seed()};
  const SharedSource tests = demo.test_views();
  const Model model = demo.classifier({});
  const ClassifyResult ours = classify(context, *tests, model, {});
  context.note("Learning them from plain pixels");
  const ClassifyResult plain = classify(context, *tests, demo.classifier({{"network.layers", "0"}}), {});
  context.note("Learning to find them in scenes");
  const Model detector = demo.detector();
  const SceneSet scenes = demo.scenes();
  const DetectResult found = detect(context, *scenes.images, detector, {.truth = scenes.truth});

  Reply reply;
  context.group.on_root([&] {
    const double accuracy = ours.measures().at("accuracy");
    const double pixel_accuracy = plain.measures().at("accuracy");
    const PrecisionRecall& scores = found.scores->pooled;
    Image scene;
    scenes.images->read(std::vector<size_t>{0}, {}, [&](size_t /*place*/, Image image) { scene = std::move(image); });
    const Image drawn = drawn_detections(scene, detector_of(detector).find(scene), detector.labels);

    Page page("hfm demo", fmt::format("{} bent wires, each learned from {} directions", kClips, kClipViews));
    page.headlines({{"Accuracy", percent(accuracy)},
                    {"From plain pixels", percent(pixel_accuracy)},
                    {"Average precision in scenes", figure_text(scores.average_precision)}});
    page.heading("Recognising");
    page.picture(first_images(*demo.examples, kClipViews / 2), "Training images", 1);
    page.picture(first_images(*tests, 1), "Test views: new directions, over clutter", 1);
    page.heading("Finding");
    page.picture(drawn, "A scene, with what was found in it", 2);
    page.chart({"All detections in the scenes", {"recall"}, {"precision"}, {precision_series(scores)}});
    page.heading("What it learned");
    for (int layer = 1; layer <= model.network().depth(); ++layer) {
      page.picture(profiles_picture(model.network().profiles(layer), 3), fmt::format("Profiles of layer {}", layer));
    }
    write_model(folder / "paperclips.hfm", model);
    write_model(folder / "paperclips-detector.hfm", detector);
    write_file(folder / "scene.png", encode_png(scene));
    write_file(folder / "finds.png", encode_png(drawn));
    write_file(folder / "report.html", page.html());

    reply.json = ours.count.measures();
    reply.json["accuracy"] = accuracy;
    reply.json["pixel_accuracy"] = pixel_accuracy;
    reply.json["average_precision"] = scores.average_precision;
    reply.text = fmt::format(
        "Accuracy on {} new views over clutter: {} (plain pixels: {}; chance: {})\n"
        "Average precision in {} scenes: {:.2f}\nSee {}",
        tests->size(), percent(accuracy), percent(pixel_accuracy), percent(1.0 / kClips), kDemoScenes,
        scores.average_precision, printable((folder / "report.html").string()));
  });
  return reply;
}

const Registration kDemo({.name = "demo",
                          .summary = "Draw some objects, learn them, and test over clutter; it needs no data",
                          .options = {{"--output", "DIR", "The folder for its report and models (hfm-demo)"}},
                          .run = run_demo});

}  // namespace
}  // namespace hfm::cli
