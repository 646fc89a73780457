#include "hfm/train/train_detector.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/data/split.h"
#include "hfm/data/survey.h"
#include "hfm/detect_training/fit_peaks.h"
#include "hfm/detect_training/fit_windows.h"
#include "hfm/detect_training/object_samples.h"
#include "hfm/detect_training/real_scenes.h"
#include "hfm/detect_training/synthetic_scenes.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/threads.h"
#include "hfm/train/train_network.h"

namespace hfm {
namespace {

/// How many views of objects to learn from, unless the user says.
size_t view_count(const ViewSettings& views, size_t classes, size_t usual) {
  constexpr size_t kLeastForClass = 100, kMostAutomatic = 100000;
  check_view_count(views.count, classes);
  return views.count > 0 ? size_t(views.count) : std::clamp(kLeastForClass * classes, usual, kMostAutomatic);
}

constexpr size_t kViewsOfExemplars = 16000;

/// Few boxes have little to give, and many are worth a longer time.
size_t usual_views_of(const Truth& truth) {
  return size_t(12000 * std::clamp(std::pow(double(all_boxes(truth).size()) / 250, 0.25), 0.5, 2.5));
}

/// Drops the labels that none of `items` bears, and renumbers the others.
void drop_unused_labels(const Context& context, std::vector<std::string>& labels, const std::vector<int*>& items) {
  std::vector<int> places(labels.size(), -1);
  for (const int* label : items) places[size_t(*label)] = 0;
  std::vector<std::string> used;
  for (size_t label = 0; label < places.size(); ++label) {
    if (places[label] < 0) {
      context.note(fmt::format("left out the class {}, which has no example", printable(labels[label])));
      continue;
    }
    places[label] = int(used.size());
    used.push_back(labels[label]);
  }
  for (int* label : items) *label = places[size_t(*label)];
  labels = std::move(used);
  if (labels.size() > Model::kMostClasses) refuse("there are more than {} classes", Model::kMostClasses);
}

void hold_out(ExemplarSet& set, const Source& source, double share, uint64_t seed) {
  const std::vector<int> classes = set.exemplar_labels();
  std::vector<Image> images;
  std::vector<size_t> origins;
  for (Exemplar& exemplar : set.exemplars) {
    images.push_back(std::move(exemplar.image));
    origins.push_back(exemplar.origin);
  }
  const std::vector<bool> held =
      choose_held_out(classes, group_images(images, classes, group_names(source, origins)), share, seed);
  for (size_t index = 0; index < held.size(); ++index) {
    set.exemplars[index].image = std::move(images[index]);
    set.exemplars[index].held_out = held[index];
  }
}

/// One training run. It settles the recipe and fills the result as it goes.
class DetectorTrainer {
 public:
  DetectorTrainer(const Context& context, const Source& source, const TrainOptions& options)
      : context_(context),
        source_(source),
        options_(options),
        result_{.model = {.recipe = options.recipe, .seed = options.seed}} {
    recipe_.head.kind = HeadKind::none;
    if (options.clutter) recipe_.views.clutter = ClutterKind::photographs;
  }

  TrainDetectorResult from_images() {
    const Survey survey = source_.survey();
    const InputSettings sized =
        survey.width > 0 ? with_patch_size(recipe_.input, survey.width, survey.height) : recipe_.input;
    const size_t most = view_count(recipe_.views, classes_or_one(source_).names.size(), kViewsOfExemplars);
    return from_exemplars(exemplars_from_images(context_, source_, resolve_input(context_, source_, sized),
                                                recipe_.views, most, options_.seed));
  }

  TrainDetectorResult from_boxes(Truth truth) {
    boxes_key_ = truth.fingerprint();
    if (const size_t strays = ignore_stray_boxes(truth); strays > 0) {
      context_.note(fmt::format("ignored {} far smaller than the others",
                                strays == 1 ? "a box that is" : fmt::format("{} boxes that are", strays)));
    }
    if (all_boxes(truth).empty()) refuse("there is no box in the images of {}", source_.name());
    const Survey survey = source_.survey();
    InputSettings& input = recipe_.input = with_mapping(context_, recipe_.input, survey);
    describe_mapping(context_, input);
    if (input.color == Color::automatic) input.color = survey.color ? Color::rgb : Color::gray;
    if (recipe_.detector.is_plain()) {
      const size_t most = view_count(recipe_.views, truth.labels.size(), kViewsOfExemplars);
      return from_exemplars(exemplars_from_boxes(context_, source_, truth, input, most, options_.seed));
    }

    const InputSettings whole = input.at_own_size(input.color);
    SceneSelection selection = select_scenes(context_, source_, truth, whole, recipe_.detector.holdout, options_.seed);
    std::vector<int*> labels;
    for (std::vector<Detection>& objects : truth.of_image) {
      for (Detection& object : objects) labels.push_back(&object.label);
    }
    settle_labels(selection.unreadable, selection.attempted, truth.labels, labels);
    recipe_.views.count = int(view_count(recipe_.views, truth.labels.size(), usual_views_of(truth)));
    const WindowPlan plan = plan_for_boxes(truth, input, recipe_.detector, options_.seed);
    const Clutter clutter = options_.clutter ? open_clutter() : Clutter();
    fit_to_scenes(RealScenes(source_, truth, std::move(selection), whole, plan, recipe_.views, clutter, options_.seed),
                  plan);
    result_.estimate_is_real = true;
    if (result_.estimate) result_.held_out = result_.estimate->scenes;
    return std::move(result_);
  }

 private:
  Clutter open_clutter() const {
    return Clutter::open(context_, recipe_.views.clutter, options_.clutter, recipe_.input, options_.seed);
  }
  std::string clutter_key() const { return options_.clutter ? options_.clutter->fingerprint() : ""; }

  void settle_labels(const std::vector<Unreadable>& unreadable, size_t attempted, std::vector<std::string>& labels,
                     const std::vector<int*>& items) {
    context_.group.on_root(
        [&] { result_.count = account_for_unreadable(context_, source_, unreadable, options_.side, attempted); });
    context_.group.broadcast(&result_.count, sizeof result_.count, 0);
    if (items.empty()) refuse("{} has no readable example of an object", source_.name());
    drop_unused_labels(context_, labels, items);
    result_.model.labels = labels;
  }

  TrainDetectorResult from_exemplars(ExemplarSet set) {
    std::vector<int*> labels;
    for (Exemplar& exemplar : set.exemplars) labels.push_back(&exemplar.label);
    settle_labels(set.unreadable, set.attempted, set.labels, labels);
    hold_out(set, source_, recipe_.detector.holdout, options_.seed);
    result_.held_out = set.held_out();
    recipe_.input = set.input;
    recipe_.views.count = int(view_count(recipe_.views, set.labels.size(), kViewsOfExemplars));
    const Clutter clutter = open_clutter();
    const Shape patch = recipe_.input.shape();
    if (recipe_.detector.is_plain()) {
      fit_to_views(set, clutter);
    } else {
      fit_to_scenes(
          SyntheticScenes(set, recipe_.views, mixed_backgrounds(clutter, patch, options_.seed), options_.seed),
          plan_for_patch(set.calibration, patch, set.labels.size(), recipe_.detector));
    }
    return std::move(result_);
  }

  /// The patches stand in for the source, whose images may be whole scenes. Any masks are theirs already.
  Network learn_from(std::vector<Image> patches, std::span<const int> labels, const Clutter& clutter) {
    const MaskKind mask = std::exchange(recipe_.views.mask, MaskKind::alpha);
    Network network = learn_network(context_, *mapped_source("the objects", std::move(patches), {}), labels, recipe_,
                                    clutter, options_.seed, options_.store, clutter_key());
    recipe_.views.mask = mask;
    result_.model.extractor = hfm_extractor(recipe_.input, network);
    return network;
  }

  void fit_to_views(const ExemplarSet& set, const Clutter& clutter) {
    std::vector<Image> patches;
    std::vector<int> labels;
    const size_t count = std::min(set.exemplars.size(), size_t(recipe_.learn.images));
    for (const size_t index : balanced_choice(set.exemplar_labels(), count, options_.seed, "detector's profiles")) {
      patches.push_back(set.exemplars[index].patch());
      labels.push_back(set.exemplars[index].label);
    }
    const Network network = learn_from(std::move(patches), labels, clutter);
    fit([&] {
      return fit_peak_detector(context_, network, recipe_.detector, set, recipe_.views, clutter, options_.seed);
    });
  }

  void fit_to_scenes(const TrainingScenes& scenes, const WindowPlan& plan) {
    ObjectSamples samples = sample_objects(context_, scenes, plan.layout, recipe_.input.shape(),
                                           size_t(recipe_.learn.images), options_.seed);
    const std::vector<int> labels(samples.patches.size());
    const Network network = learn_from(std::move(samples.patches), labels, Clutter());
    // Synthetic scenes show each object many times, which would hide its symmetry.
    const bool tests_symmetry = recipe_.detector.flips == Flips::automatic && scenes.real_scenes() > 0;
    unsigned flips = 0;
    context_.group.on_root([&] {
      flips = tests_symmetry ? symmetries_of(samples.crops, network, plan.layout) : flips_named(recipe_.detector.flips);
    });
    broadcast(context_.group, flips);
    result_.flips = flips_text(flips);
    fit([&] {
      return fit_window_detector(context_, {network, recipe_.detector, scenes, plan, result_.model.labels,
                                            size_t(recipe_.views.count), flips, options_.seed});
    });
  }

  /// The long step of training, which a store keeps.
  void fit(const std::function<FittedDetector()>& compute) {
    Digest key;
    if (options_.store != nullptr) {
      key.add("detector")
          .add(source_.fingerprint())
          .add(boxes_key_)
          .add(clutter_key())
          .add(options_.recipe.json())
          .add(options_.seed);
    }
    FittedDetector fitted =
        FittedDetector::unpacked(*staged(context_, options_.store, key.hex(), [&] { return compute().packed(); }));
    result_.model.detector = std::move(fitted.arrays);
    result_.views = fitted.views;
    result_.estimate = std::move(fitted.estimate);
  }

  const Context& context_;
  const Source& source_;
  const TrainOptions& options_;
  TrainDetectorResult result_;
  Recipe& recipe_ = result_.model.recipe;
  std::string boxes_key_;
};

std::string estimate_text(const TrainDetectorResult& result) {
  if (!result.estimate) return "no image was held out, so there is no estimate of the precision\n";
  const DetectorEstimate& scores = *result.estimate;
  const size_t untested = result.model.labels.size() - scores.classes.size();
  return fmt::format(
      "estimated mean average precision {:.3f} at IoU 0.5, {}{}\n", scores.mean(),
      result.estimate_is_real
          ? fmt::format("on {} in {}", counted(scores.objects(), "object"), counted(result.held_out, "held-out scene"))
          : fmt::format("in synthetic scenes of {}", counted(result.held_out, "held-out object")),
      untested > 0 ? fmt::format("; too few to test {} of the classes", untested) : "");
}

}  // namespace

nlohmann::ordered_json TrainDetectorResult::measures() const {
  const Calibration calibration = Calibration::load(model.detector, model.labels.size());
  nlohmann::ordered_json all = count.measures();
  all["classes"] = model.labels.size();
  all["views"] = views;
  all["object_width"] = calibration.object_width;
  all["object_height"] = calibration.object_height;
  all["scales"] = calibration.scales.text();
  all["flips"] = flips;
  all["threshold"] = calibration.threshold;
  const std::vector<double> thresholds = calibration.thresholds(model.labels.size());
  for (size_t label = 0; label < thresholds.size(); ++label)
    all["class_thresholds"][model.labels[label]] = thresholds[label];
  if (!estimate) return all;
  all["estimated_mean_average_precision"] = estimate->mean();
  all["estimated_average_precision"] = estimate->pooled;
  for (const DetectorEstimate::Class& each : estimate->classes) {
    all["estimated_class_average_precision"][model.labels[each.label]] = each.average_precision;
  }
  all["held_out"] = held_out;
  return all;
}

std::string TrainDetectorResult::summary() const {
  constexpr size_t kListedClasses = 20;
  const size_t classes = model.labels.size();
  const Calibration calibration = Calibration::load(model.detector, classes);
  const std::vector<double> thresholds = calibration.thresholds(classes);
  const auto [least, most] = std::ranges::minmax(thresholds);
  std::string text =
      fmt::format("learned to find {} class{} from {} views of {}{}\n", classes, classes == 1 ? "" : "es", views,
                  counted(count.images, "image"), flips.empty() ? "" : ", also mirrored " + flips);
  text += fmt::format("scale 1 is {:.0f}×{:.0f} pixels; the defaults are `scales` {:.3g}:{:.3g} and {}\n",
                      calibration.object_width, calibration.object_height, calibration.scales.least,
                      calibration.scales.most,
                      least == most ? fmt::format("`threshold` {:.3f}", least)
                                    : fmt::format("thresholds of {:.3f} to {:.3f}", least, most));
  text += estimate_text(*this);
  if (!estimate || !estimate_is_real || classes == 1 || classes > kListedClasses) return text;
  text += "      AP  threshold  objects  class\n";
  for (const DetectorEstimate::Class& each : estimate->classes) {
    text += fmt::format("   {:.3f}      {:.3f} {:8}  {}\n", each.average_precision, thresholds[each.label],
                        each.objects, printable(model.labels[each.label]));
  }
  return text;
}

TrainDetectorResult train_detector(const Context& context, const SharedSource& source, const TrainOptions& options,
                                   const std::shared_ptr<const Truth>& boxes) {
  return run_in(context, [&] {
    DetectorTrainer trainer(context, *source, options);
    return boxes ? trainer.from_boxes(*boxes) : trainer.from_images();
  });
}

}  // namespace hfm
