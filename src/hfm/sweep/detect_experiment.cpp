#include <nlohmann/json.hpp>

#include "hfm/annotations/box_files.h"
#include "hfm/detect/detector.h"
#include "hfm/model/detection.h"
#include "hfm/sweep/image_experiment.h"
#include "hfm/sweep/kinds.h"
#include "hfm/synth/scenes.h"
#include "hfm/train/train_detector.h"

namespace hfm {
namespace {

/// The settings in `[detect]`, which are the options of `hfm detect`.
struct DetectJobSettings {
  std::string match = "iou:0.5", scales;

  void declare(Settings& settings) {
    settings.text("match", match, "When a detection has found an object: iou:0.5 or center:4");
    settings.text("scales", scales, "Sizes to look for, as MIN:MAX; empty takes those of the scenes or the model");
  }
};

/// Trains a detector, and scores it on scenes with known boxes, or on scenes that it makes from the test part.
class DetectExperiment : public ImageExperiment {
 public:
  void declare(Settings& settings) override {
    ImageExperiment::declare(settings);
    settings.section("detect", settings_).section("scenes", scenes_);
  }

  void prepare(Inputs& inputs) override {
    has_boxes_ = inputs.has("boxes") || (inputs.has("source") && inputs.has("truth"));
    has_truth_ = !inputs.text("truth").empty() || (inputs.has("source") && has_boxes_);
    open_images(inputs, true, !has_truth_);
    if (!inputs.text("boxes").empty() || has_boxes_)
      boxes_ = checked_boxes(inputs, inputs.has("boxes") ? "boxes" : "truth", *source());
    training_data = named_data_;
    training_data->boxes = boxes_.string();
    if (has_truth_) truth_ = test_source() ? checked_boxes(inputs, "truth", *test_source()) : boxes_;
    if (has_truth_ ? was_given("test_views.") : !was_given("scenes.") && test_source()) {
      refuse(
          "{}: give either 'truth' in [data] for the test images, or [scenes] and [test_views] to make scenes of them",
          inputs.job_name());
    }
    inputs.check_once(settings_key(settings_), [&] { detect_options(); });
  }

  CellResult run(const CellContext& cell) const override {
    const Parts divided = parts(cell);
    const auto boxes = has_boxes_ ? read_boxes(cell.context, boxes_, *divided.train) : nullptr;
    const Model model = train_detector(cell.context, divided.train, train_options(cell), boxes).model;
    const DetectResult result = score(cell, model, divided.test, truth_);
    CellResult outcome;
    add_measures(outcome, result.measures());
    if (result.scores) add_precision_curves(outcome, result.scores->pooled);
    if (divided.validation) {
      const DetectResult validation = score(cell, model, divided.validation, boxes_);
      outcome.measures.emplace_back("validation_average_precision",
                                    validation.measures().value("average_precision", NAN));
    }
    add_profiles(outcome, model.network());
    return outcome;
  }

 private:
  static Path checked_boxes(Inputs& inputs, const std::string& name, const Source& images) {
    Path path = inputs.text(name);
    inputs.custom<Truth>(name, path.string() + images.fingerprint(), [&] {
      const auto truth = read_boxes(inputs.context(), path, images);
      return Inputs::Opened{truth, truth->fingerprint()};
    });
    return path;
  }

  DetectOptions detect_options() const {
    DetectOptions options{.match = MatchRule::parse(settings_.match)};
    if (!settings_.scales.empty()) options.scales = Scales::parse(settings_.scales);
    return options;
  }

  /// Without a file of boxes, the images are objects, and are laid into scenes.
  DetectResult score(const CellContext& cell, const Model& model, const SharedSource& images, const Path& boxes) const {
    SceneSet set{images, boxes.empty() ? nullptr : read_boxes(cell.context, boxes, *images)};
    if (boxes.empty()) {
      cell.context.group.together([&] {
        const InputSettings& input = model.recipe.input;
        const SceneMaker maker(images, input, test_views_, scenes_, test_clutter(input, cell.seed),
                               Random(cell.seed, "test scenes").bits());
        set = scene_set(maker, size_t(scenes_.count));
      });
    }
    DetectOptions options = detect_options();
    options.truth = set.truth;
    if (boxes.empty() && !options.scales) {
      // Scenes count sizes from the input's, and a detector from that of its training images.
      const double unit =
          model.recipe.input.width / Calibration::load(model.detector, model.labels.size()).object_width;
      options.scales = Scales{unit * scenes_.smallest, unit * scenes_.largest};
    }
    return detect(cell.context, *set.images, model, options);
  }

  DetectJobSettings settings_;
  SceneSettings scenes_;
  bool has_boxes_ = false, has_truth_ = false;
  Path boxes_, truth_;
};

}  // namespace

std::unique_ptr<Experiment> make_detect_experiment() { return std::make_unique<DetectExperiment>(); }

}  // namespace hfm
