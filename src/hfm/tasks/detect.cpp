#include "hfm/tasks/detect.h"

#include <algorithm>

#include "hfm/annotations/box_files.h"
#include "hfm/codecs/codecs.h"
#include "hfm/outputs/captions.h"
#include "hfm/outputs/drawing.h"
#include "hfm/tables/csv.h"
#include "hfm/tasks/synth.h"

namespace hfm {
namespace {

// No file of the user's ends like this, so none is taken for an old drawing and removed.
constexpr std::string_view kDrawingEnding = ".hfm-finds.png";

/// The number keeps names apart that would otherwise meet, and nothing in an id can lead out of the folder.
std::string drawing_name(const Source& source, size_t index) {
  std::string id = source.id(index);
  if (id.ends_with(".png")) id.resize(id.size() - 4);
  std::ranges::replace(id, '/', '_');
  return fmt::format("{:06}-{}{}", index, safe_file_name(id), kDrawingEnding);
}

std::string counts_row(const std::string& image, std::span<const Detection> detections, size_t classes) {
  std::vector<size_t> counts(classes);
  for (const Detection& each : detections) ++counts[size_t(each.label)];
  std::vector<std::string> cells{image};
  for (const size_t count : counts) cells.push_back(std::to_string(count));
  return csv_row(cells);
}

void add_drawings(const Source& source, const Model& model, const Path& folder, DetectionSink& sink) {
  sink.after_search = [&](std::span<const size_t> images, std::span<const std::vector<Detection>> detections) {
    source.read(images, model.recipe.input.at_own_size(Color::rgb), [&](size_t place, const Image& scene) {
      write_file(folder / drawing_name(source, images[place]),
                 encode_png(drawn_detections(scene, detections[place], model.labels)));
    });
  };
  sink.still_done = [&](size_t image) { return std::filesystem::exists(folder / drawing_name(source, image)); };
}

}  // namespace

Provenance detection_provenance(const Source& source, const Model& model, const DetectOptions& options) {
  return {"detect",
          {{"images", source.fingerprint()},
           {"model", model.fingerprint()},
           {"threshold", options.threshold ? fmt::format("{}", *options.threshold) : ""},
           {"scales", options.scales ? options.scales->text() : ""},
           {"attention", options.attention ? options.attention->fingerprint() : ""}}};
}

DetectResult detect_to_files(const Context& context, const Source& source, const Model& model, DetectOptions options,
                             const DetectOutputs& outputs) {
  if (outputs.drawings) check_captions(context, model.labels);
  const bool writes = outputs.boxes || outputs.counts || outputs.drawings;
  const Provenance provenance = writes ? detection_provenance(source, model, options) : Provenance();
  Provenance of_boxes = provenance;
  // A COCO file takes its ids from the truth.
  if (options.truth && is_coco_file(outputs.boxes.path)) of_boxes.facts["boxes"] = options.truth->fingerprint();
  const FileOutput boxes(context, outputs.boxes, of_boxes);
  const FileOutput counts(context, outputs.counts, {"detect --counts", provenance.facts});
  const FolderOutput drawings(context, outputs.drawings, provenance, {fmt::format("*{}", kDrawingEnding)});
  options.side = outputs.boxes ? boxes.side(context) : outputs.counts ? counts.side(context) : drawings.side(context);
  options.side.key = fmt::format("{} {}", provenance.key(), bool(outputs.drawings));

  std::optional<BoxWriter> writer;
  std::optional<AtomicFile> table;
  // Not before the search has ended, or a kill would leave unfinished files beside the outputs.
  const auto open_files = [&] {
    if (outputs.boxes && !writer) writer.emplace(outputs.boxes.path, model.labels, true, options.truth.get());
    if (!outputs.counts || table) return;
    std::vector<std::string> header = model.labels;
    header.insert(header.begin(), "image");
    table.emplace(outputs.counts.path).write(csv_row(header));
  };
  DetectionSink sink{[&](size_t image, Shape shape, std::span<const Detection> detections) {
    open_files();
    if (writer) writer->add(image, source.id(image), shape, detections);
    if (table) table->write(counts_row(source.id(image), detections, model.labels.size()));
    for (size_t index = 0; outputs.also && index < detections.size(); ++index) outputs.also(image, detections[index]);
  }};
  if (outputs.drawings) add_drawings(source, model, outputs.drawings.path, sink);
  DetectResult result = detect(context, source, model, options, sink);
  context.group.on_root([&] {
    open_files();
    if (writer) writer->commit();
    if (table) table->commit();
    boxes.finish();
    counts.finish();
    if (outputs.drawings) remove_checkpoint(drawings.checkpoint());
  });
  return result;
}

}  // namespace hfm
