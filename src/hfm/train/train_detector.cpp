#include "hfm/train/train_detector.h"

#include <nlohmann/json.hpp>

#include "hfm/data/survey.h"
#include "hfm/detect/fitting.h"
#include "hfm/parallel/threads.h"
#include "hfm/train/train_images.h"
#include "hfm/train/train_network.h"

namespace hfm {
namespace {

constexpr size_t kUsualObjects = 16000, kLeastObjectsForClass = 100, kMostAutomaticObjects = 100000;

size_t object_count(const ViewSettings& views, size_t classes) {
  if (views.count == 0) return std::clamp(kLeastObjectsForClass * classes, kUsualObjects, kMostAutomaticObjects);
  if (size_t(views.count) < classes) refuse("views.count is {}, but there are {} classes", views.count, classes);
  return size_t(views.count);
}

Material material_for(const Context& context, const Source& source, const Recipe& recipe, const Truth* boxes,
                      uint64_t seed) {
  const Survey survey = source.survey();
  InputSettings input = with_mapping(context, recipe.input, survey);
  if (boxes != nullptr) {
    describe_mapping(context, input);
    return material_from_boxes(context, source, *boxes, input, object_count(recipe.views, boxes->labels.size()), seed);
  }
  input =
      resolve_input(context, source, survey.width > 0 ? with_patch_size(input, survey.width, survey.height) : input);
  return material_from_images(context, source, input, recipe.views,
                              object_count(recipe.views, classes_or_one(source).names.size()), seed);
}

/// Drops the labels of which no image could be read, or no box lies in the source.
void drop_unused_labels(const Context& context, Material& material) {
  std::vector<int> places(material.labels.size(), -1);
  for (const Exemplar& exemplar : material.exemplars) places[size_t(exemplar.label)] = 0;
  std::vector<std::string> used;
  for (size_t label = 0; label < places.size(); ++label) {
    if (places[label] < 0) {
      context.note(fmt::format("left out the class {}, which has no example", material.labels[label]));
      continue;
    }
    places[label] = int(used.size());
    used.push_back(material.labels[label]);
  }
  for (Exemplar& exemplar : material.exemplars) exemplar.label = places[size_t(exemplar.label)];
  material.labels = std::move(used);
}

/// Returns how many exemplars are held out.
size_t hold_out(Material& material, const Source& source, double share, uint64_t seed) {
  TrainingImages training{.classes = material.exemplar_labels()};
  for (Exemplar& exemplar : material.exemplars) {
    training.images.push_back(std::move(exemplar.image));
    training.indices.push_back(exemplar.origin);
  }
  const Groups groups = group_images(training.images, training.classes, group_names(source, training.indices));
  const std::vector<bool> held = choose_held_out(training.classes, groups, share, seed);
  for (size_t index = 0; index < held.size(); ++index) {
    material.exemplars[index].image = std::move(training.images[index]);
    material.exemplars[index].held_out = held[index];
  }
  return size_t(std::ranges::count(held, true));
}

Network network_for(const Context& context, const Material& material, Recipe& recipe, const Clutter& clutter,
                    const TrainOptions& options) {
  // The exemplars stand in for the source, whose images may be whole scenes. They have their masks already.
  std::vector<Image> patches;
  std::vector<int> labels;
  const size_t count = std::min(material.exemplars.size(), size_t(recipe.learn.images));
  for (const size_t index : balanced_choice(material.exemplar_labels(), count, options.seed, "detector's profiles")) {
    patches.push_back(material.exemplars[index].patch());
    labels.push_back(material.exemplars[index].label);
  }
  const MaskKind mask = std::exchange(recipe.views.mask, MaskKind::alpha);
  Network network =
      learn_network(context, *mapped_source("the objects", std::move(patches), {}), labels, recipe, clutter,
                    options.seed, options.store, options.clutter ? options.clutter->fingerprint() : "");
  recipe.views.mask = mask;
  return network;
}

TrainDetectorResult fit_detector_model(const Context& context, const SharedSource& source, const TrainOptions& options,
                                       const std::shared_ptr<const Truth>& boxes) {
  TrainDetectorResult result{.model = {.recipe = options.recipe, .seed = options.seed}};
  Recipe& recipe = result.model.recipe;
  recipe.head.kind = HeadKind::none;
  if (options.clutter) recipe.views.clutter = ClutterKind::photographs;

  Material material = material_for(context, *source, recipe, boxes.get(), options.seed);
  context.group.on_root([&] {
    result.count = account_for_unreadable(context, *source, material.unreadable, options.side, material.attempted);
  });
  context.group.broadcast(&result.count, sizeof result.count, 0);
  if (material.exemplars.empty()) refuse("{} has no readable example of an object", source->name());
  drop_unused_labels(context, material);
  if (material.labels.size() > Model::kMostClasses) refuse("there are more than {} classes", Model::kMostClasses);
  result.held_out = hold_out(material, *source, recipe.detector.holdout, options.seed);
  recipe.input = material.input;
  recipe.views.count = int(object_count(recipe.views, material.labels.size()));

  const Clutter clutter = Clutter::open(context, recipe.views.clutter, options.clutter, recipe.input, options.seed);
  const Network network = network_for(context, material, recipe, clutter, options);
  result.model.extractor = hfm_extractor(recipe.input, network);
  FittedDetector fitted =
      fit_detector(context, {network, recipe.detector, material, recipe.views, clutter, options.seed});
  result.model.labels = material.labels;
  result.model.detector = std::move(fitted.arrays);
  result.objects = fitted.objects;
  result.estimated_average_precision = fitted.average_precision;
  return result;
}

}  // namespace

nlohmann::ordered_json TrainDetectorResult::measures() const {
  const Calibration calibration = Calibration::load(model.detector);
  nlohmann::ordered_json all = count.measures();
  all["classes"] = model.labels.size();
  all["views"] = objects;
  all["object_width"] = calibration.object_width;
  all["object_height"] = calibration.object_height;
  all["scales"] = calibration.scales.text();
  all["threshold"] = calibration.threshold;
  if (estimated_average_precision) {
    all["estimated_average_precision"] = *estimated_average_precision;
    all["held_out"] = held_out;
  }
  return all;
}

std::string TrainDetectorResult::summary() const {
  const Calibration calibration = Calibration::load(model.detector);
  std::string text = fmt::format(
      "learned to find {} class{} from {} views of {} images\nscale 1 is {:.0f}×{:.0f} pixels; the defaults are "
      "`scales` {:.3g}:{:.3g} `threshold` {:.3f}\n",
      model.labels.size(), model.labels.size() == 1 ? "" : "es", objects, count.images, calibration.object_width,
      calibration.object_height, calibration.scales.least, calibration.scales.most, calibration.threshold);
  if (!estimated_average_precision) return text + "no image was held out, so there is no estimate of the precision\n";
  return text + fmt::format("average precision {:.3f} at IoU 0.5, in synthetic scenes of {} held-out objects\n",
                            *estimated_average_precision, held_out);
}

TrainDetectorResult train_detector(const Context& context, const SharedSource& source, const TrainOptions& options,
                                   const std::shared_ptr<const Truth>& boxes) {
  return run_in(context, [&] { return fit_detector_model(context, source, options, boxes); });
}

}  // namespace hfm
