#include "hfm/model/detection.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "hfm/base/text.h"
#include "hfm/detect/attention.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kFirstDetections = 20;

/// What a piece keeps of each readable image: this, and then its detections.
struct SceneRecord {
  Shape shape;
  int detections = 0;
};

void append_record(Shape shape, std::span<const Detection> detections, std::string& bytes) {
  const SceneRecord record{shape, int(detections.size())};
  bytes += as_bytes(&record, sizeof record);
  bytes += as_bytes(detections.data(), detections.size_bytes());
}

std::pair<Shape, std::vector<Detection>> take_record(std::string_view& bytes) {
  SceneRecord record;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&record), sizeof record));
  std::vector<Detection> detections(size_t(record.detections));
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(detections.data()), detections.size() * sizeof(Detection)));
  return {record.shape, std::move(detections)};
}

/// Threads share the images of a piece. A large image is a piece by itself, so that they share its tiles.
size_t scenes_in_piece(const Source& source) {
  constexpr size_t kLeastPixels = 1 << 21, kMostPixels = 1 << 25, kLargeImage = 1 << 23;
  if (source.size() == 1) return 1;
  const Survey survey = source.survey(3);
  const size_t pixels = std::max<size_t>(size_t(survey.width) * size_t(survey.height), 4096);
  if (pixels >= kLargeImage) return 1;
  return std::clamp(source.size() / 64, std::max<size_t>(1, kLeastPixels / pixels), kMostPixels / pixels);
}

DetectResult search_source(const Context& context, const Source& source, const Model& model,
                           const DetectOptions& options, const DetectionSink& sink) {
  const Detector detector = detector_of(model);
  const size_t classes = model.labels.size();
  const Scales scales = options.scales.value_or(detector.calibration().scales);
  DetectResult result{.threshold = options.threshold.value_or(detector.calibration().threshold),
                      .thresholds = options.threshold ? std::vector(classes, *options.threshold)
                                                      : detector.calibration().thresholds(classes),
                      .of_label = std::vector<size_t>(classes)};
  std::optional<Scorer> scorer;
  if (options.truth) scorer.emplace(options.match, model.labels, options.truth->labels, result.thresholds);
  const Attention attention(options.attention, source);

  ImagePass pass{.title = "searching images", .piece_size = scenes_in_piece(source), .side = options.side};
  pass.side.key += scorer ? " all" : " accepted";
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    std::vector<size_t> indices(piece.items.size());
    std::iota(indices.begin(), indices.end(), piece.items.begin);
    const std::vector<std::shared_ptr<const Image>> maps = attention.maps(indices);
    std::vector<std::string> records(indices.size());
    std::vector<std::vector<Detection>> kept(indices.size());
    unreadable = source.read(indices, scene_input(model), [&](size_t place, const Image& scene) {
      const std::vector<Detection> found = detector.find(scene, scales, maps[place].get());
      kept[place] = accepted(found, result.thresholds);
      append_record(scene.shape, scorer ? found : kept[place], records[place]);
    });
    if (sink.after_search) sink.after_search(indices, kept);
    return joined(records, "");
  };
  pass.still_good = [&](const Piece& piece, const std::string& /*result*/) {
    for (size_t index = piece.items.begin; sink.still_done && index < piece.items.end; ++index) {
      if (!sink.still_done(index)) return false;
    }
    return true;
  };
  pass.collect = [&](const Piece& /*piece*/, const std::vector<size_t>& readable, const std::string& bytes) {
    std::string_view rest = bytes;
    for (const size_t index : readable) {
      const auto [shape, found] = take_record(rest);
      const std::vector<Detection> kept = accepted(found, result.thresholds);
      result.detections += kept.size();
      for (const Detection& each : kept) {
        ++result.of_label[size_t(each.label)];
        if (result.first.size() < kFirstDetections) result.first.emplace_back(index, each);
      }
      if (sink.take) sink.take(index, shape, kept);
      if (scorer) scorer->add(found, *options.truth, index);
    }
  };
  result.count = run_image_pass(context, source, pass);
  broadcast(context.group, result.detections);
  broadcast(context.group, result.of_label);
  if (!scorer) return result;
  result.scores.emplace();
  context.group.on_root([&] { result.scores = scorer->scores(); });
  broadcast(context.group, *result.scores);
  return result;
}

}  // namespace

Detector detector_of(const Model& model) {
  if (!model.is_detector()) refuse("the model is not a detector; train one with 'hfm train `detector`'");
  try {
    return {model.network(), model.recipe.detector, model.detector, model.labels.size()};
  } catch (const InputError& error) {
    refuse("the model's detector is damaged: {}", error.what());
  }
}

InputSettings scene_input(const Model& model) { return model.recipe.input.at_own_size(model.recipe.input.color); }

nlohmann::ordered_json DetectResult::measures() const {
  nlohmann::ordered_json all = count.measures();
  all["detections"] = detections;
  all["threshold"] = threshold;
  if (!scores) return all;
  all["objects"] = scores->objects;
  all["average_precision"] = scores->pooled.average_precision;
  all["lenient_average_precision"] = scores->pooled.lenient_average_precision;
  all["mean_average_precision"] = scores->mean_average_precision;
  all["coco_ap50"] = scores->coco.at_50;
  all["coco_ap"] = scores->coco.over_50_95;
  all["accepted_coco_ap50"] = scores->accepted.coco.at_50;
  all["accepted_coco_ap"] = scores->accepted.coco.over_50_95;
  all["precision"] = scores->accepted.precision();
  all["recall"] = scores->accepted.recall();
  all["f1"] = scores->accepted.f1();
  return all;
}

DetectResult detect(const Context& context, const Source& source, const Model& model, const DetectOptions& options,
                    const DetectionSink& sink) {
  return run_in(context, [&] { return search_source(context, source, model, options, sink); });
}

}  // namespace hfm
