#include "hfm/tasks/detect.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "hfm/annotations/box_files.h"
#include "hfm/codecs/codecs.h"
#include "hfm/detect/attention.h"
#include "hfm/detect/drawing.h"
#include "hfm/parallel/messages.h"
#include "hfm/tasks/synth.h"

namespace hfm {
namespace {

// No file of the user's ends like this, so none is taken for an old drawing and removed.
constexpr std::string_view kDrawingEnding = ".hfm-finds.png";
constexpr size_t kFirstDetections = 20;

/// What a piece keeps of each readable image: this, and then its finds.
struct SceneRecord {
  Shape shape;
  int finds = 0;
};

struct FoundInScene {
  Shape shape;
  std::vector<Detection> finds;  ///< Surest first.

  std::span<const Detection> reaching(double threshold) const {
    return {finds.begin(),
            std::ranges::partition_point(finds, [&](const Detection& find) { return find.score >= threshold; })};
  }
  void append_to(std::string& bytes, size_t count) const {
    const SceneRecord record{shape, int(count)};
    bytes += as_bytes(&record, sizeof record);
    bytes += as_bytes(finds.data(), count * sizeof(Detection));
  }
  static FoundInScene take_from(std::string_view& bytes) {
    SceneRecord record;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&record), sizeof record));
    FoundInScene found{record.shape, std::vector<Detection>(size_t(record.finds))};
    bytes.remove_prefix(
        bytes.copy(reinterpret_cast<char*>(found.finds.data()), found.finds.size() * sizeof(Detection)));
    return found;
  }
};

/// Threads share the images of a piece. A large image is a piece by itself, so that they share its tiles.
size_t scenes_in_piece(const Source& source) {
  constexpr size_t kLeastPixels = 1 << 21, kMostPixels = 1 << 25, kLargeImage = 1 << 23;
  if (source.size() == 1) return 1;
  const Survey survey = source.survey(3);
  const size_t pixels = std::max<size_t>(size_t(survey.width) * size_t(survey.height), 4096);
  if (pixels >= kLargeImage) return 1;
  return std::clamp(source.size() / 64, std::max<size_t>(1, kLeastPixels / pixels), kMostPixels / pixels);
}

/// The number keeps names apart that would otherwise meet, and nothing in an id can lead out of the folder.
std::string drawing_name(const Source& source, size_t index) {
  std::string id = source.id(index);
  if (id.ends_with(".png")) id.resize(id.size() - 4);
  std::ranges::replace(id, '/', '_');
  return fmt::format("{:06}-{}{}", index, safe_file_name(id), kDrawingEnding);
}

}  // namespace

Detector detector_of(const Model& model) {
  if (!model.is_detector()) refuse("the model is not a detector; train one with 'hfm train `detector`'");
  try {
    return {model.network(), model.recipe.detector, model.detector, int(model.labels.size())};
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
  return all;
}

template <class Archive>
void serialize(Archive& archive, DetectResult& result, unsigned /*version*/) {
  archive& result.detections& result.of_label;
  bool scored = result.scores.has_value();
  archive& scored;
  if (!scored) return;
  archive&(result.scores ? *result.scores : result.scores.emplace());
}

DetectResult detect(const Context& context, const Source& source, const Model& model, const DetectOptions& options) {
  const Detector detector = detector_of(model);
  const Scales scales = options.scales.value_or(detector.calibration().scales);
  const double threshold = options.threshold.value_or(detector.calibration().threshold);
  const Truth* truth = options.truth.get();
  std::optional<Scorer> scorer;
  if (truth != nullptr)
    scorer.emplace(options.match, model.labels, truth->labels, std::vector(model.labels.size(), threshold));
  const Attention attention(options.attention, source);

  Provenance provenance{"detect"};
  if (options.output || options.drawings) {
    provenance.facts = {{"images", source.fingerprint()},
                        {"model", model.fingerprint()},
                        {"threshold", fmt::format("{}", threshold)},
                        {"scales", scales.text()},
                        {"attention", options.attention ? options.attention->fingerprint() : ""}};
  }
  const FileOutput output(context, options.output, provenance);
  const FolderOutput drawings(context, options.drawings, provenance, {fmt::format("*{}", kDrawingEnding)});

  ImagePass pass{.title = "searching images",
                 .piece_size = scenes_in_piece(source),
                 .side = options.output ? output.side(context) : drawings.side(context)};
  pass.side.key = fmt::format("{} {} {}", provenance.key(), truth != nullptr, bool(options.drawings));
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    std::vector<size_t> indices(piece.items.size());
    std::iota(indices.begin(), indices.end(), piece.items.begin);
    const std::vector<std::shared_ptr<const Image>> maps = attention.maps(indices);
    std::vector<FoundInScene> found(indices.size());
    unreadable = source.read(indices, scene_input(model), [&](size_t place, const Image& scene) {
      found[place] = {scene.shape, detector.find(scene, scales, maps[place].get())};
    });
    if (options.drawings) {
      source.read(indices, model.recipe.input.at_own_size(Color::rgb), [&](size_t place, const Image& scene) {
        write_file(options.drawings.path / drawing_name(source, indices[place]),
                   encode_png(drawn_detections(scene, found[place].reaching(threshold), model.labels)));
      });
    }
    std::string bytes;
    for (const FoundInScene& each : found) {
      if (each.shape.cells() > 0)
        each.append_to(bytes, truth != nullptr ? each.finds.size() : each.reaching(threshold).size());
    }
    return bytes;
  };
  pass.still_good = [&](const Piece& piece, const std::string& /*result*/) {
    for (size_t index = piece.items.begin; options.drawings && index < piece.items.end; ++index) {
      if (!std::filesystem::exists(options.drawings.path / drawing_name(source, index))) return false;
    }
    return true;
  };

  DetectResult result{.threshold = threshold, .of_label = std::vector<size_t>(model.labels.size())};
  std::optional<BoxWriter> writer;
  pass.collect = [&](const Piece& /*piece*/, const std::vector<size_t>& readable, const std::string& bytes) {
    if (options.output && !writer) writer.emplace(options.output.path, model.labels, true, truth);
    std::string_view rest = bytes;
    for (const size_t index : readable) {
      const FoundInScene found = FoundInScene::take_from(rest);
      const std::span<const Detection> accepted = found.reaching(threshold);
      result.detections += accepted.size();
      for (const Detection& find : accepted) {
        ++result.of_label[size_t(find.label)];
        if (result.first.size() < kFirstDetections) result.first.emplace_back(index, find);
      }
      if (writer) writer->add(index, source.id(index), found.shape, accepted);
      if (scorer) scorer->add(found.finds, *truth, index);
    }
  };
  result.count = run_image_pass(context, source, pass);
  context.group.on_root([&] {
    if (scorer) result.scores = scorer->scores();
    if (writer) writer->commit();
    output.finish();
    if (options.drawings) remove_checkpoint(drawings.checkpoint());
  });
  broadcast(context.group, result);
  return result;
}

}  // namespace hfm
