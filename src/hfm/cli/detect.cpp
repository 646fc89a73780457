#include "hfm/tasks/detect.h"

#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/outputs/model_file.h"
#include "hfm/sources/annotated_scenes.h"

namespace hfm::cli {
namespace {

constexpr size_t kListedDetectorClasses = 50;

/// They are often misspelt.
void note_foreign_boxes(const Context& context, const DetectionScores& scores, const Model& model) {
  size_t objects = 0;
  std::vector<std::string> foreign;
  for (const auto& each : scores.classes) {
    if (std::ranges::count(model.labels, each.label) > 0 || each.ranking.average_precision > 0) continue;
    objects += each.objects;
    foreign.push_back(each.label);
  }
  if (foreign.empty() || scores.classes.size() == 1) return;
  context.note(fmt::format("boxes with a label that the model lacks, such as '{}', count as missed: {}",
                           printable(foreign[0]), objects));
}

std::string first_finds(const DetectResult& result, const Source& source, const Model& model) {
  std::string text;
  for (const auto& [image, find] : result.first) {
    text += fmt::format("{}  {}  {:.3f}  {:.0f}×{:.0f} at {:.0f}, {:.0f}\n", printable(source.id(image)),
                        printable(model.labels[size_t(find.label)]), find.score, find.box.width, find.box.height,
                        find.box.x, find.box.y);
  }
  return result.detections > result.first.size() ? text + "...\n" : text;
}

Reply detection_reply(const DetectResult& result, const Model& model, const DetectOptions& options) {
  Reply reply{fmt::format("{} in {}, at a threshold of {:.3f}\n", counted(result.detections, "detection"),
                          counted(result.count.images, "image"), result.threshold),
              result.measures()};
  for (size_t label = 0; label < model.labels.size(); ++label) {
    if (result.of_label[label] > 0) reply.json["class_detections"][model.labels[label]] = result.of_label[label];
  }
  if (!result.scores) {
    if (!options.output && !options.drawings) reply.text += "-o FILE saves them, and --draw DIR shows them\n";
    return reply;
  }
  reply.text += fmt::format(
      "average precision {:.4f} over {} objects, matched by {}\nat the threshold: precision {:.3f}, recall {:.3f}\n",
      result.scores->pooled.average_precision, result.scores->objects, options.match.text(),
      reply.json["precision"].get<double>(), reply.json["recall"].get<double>());
  const size_t classes = result.scores->classes.size();
  for (const auto& [label, objects, ranking, coco, accepted] : result.scores->classes) {
    const double average_precision = ranking.average_precision;
    reply.json["class_average_precision"][label] = average_precision;
    if (classes > 1 && classes <= kListedDetectorClasses) {
      reply.text += fmt::format("  {:.4f} {:6} {}\n", average_precision, objects, printable(label));
    }
  }
  return reply;
}

Reply detect_command(const Invocation& invocation) {
  const Context& context = invocation.context();
  for (const char* option : {"--match", "--curve"}) {
    if (invocation.has(option) && !invocation.has("--truth"))
      refuse("{} needs the true boxes: name them with --truth", option);
  }
  DetectOptions options{.threshold = invocation.real("--threshold"),
                        .match = MatchRule::parse(invocation.text("--match", "iou:0.5")),
                        .output = invocation.destination(),
                        .drawings = invocation.destination("--draw")};
  if (invocation.has("--scales")) options.scales = Scales::parse(invocation.text("--scales"));
  const Model model = read_model(context, invocation.text("--model"));
  if (!model.is_detector())
    refuse("{} is not a detector; train one with 'hfm train --detector'", invocation.text("--model"));
  const auto [source, truth] =
      open_scenes(context, invocation.source_options(), invocation.text("--truth"), SceneUse::scoring);
  options.truth = truth;
  if (invocation.has("--attention"))
    options.attention = open_source(context, {.paths = {invocation.text("--attention")}, .uses_labels = false});

  const Destination curve = invocation.destination("--curve");
  Provenance provenance{"detect --curve"};
  if (curve) {
    provenance.facts = {{"images", source->fingerprint()},
                        {"model", model.fingerprint()},
                        {"boxes", options.truth->fingerprint()},
                        {"match", options.match.text()},
                        {"scales", invocation.text("--scales")},
                        {"attention", options.attention ? options.attention->fingerprint() : ""}};
  }
  const FileOutput curve_output(context, curve, provenance);
  const DetectResult result = detect(context, *source, model, options);
  context.group.on_root([&] {
    if (curve) write_file(curve.path, result.scores.value_or(DetectionScores()).pooled.csv(false));
    curve_output.finish();
  });
  if (result.scores) note_foreign_boxes(context, *result.scores, model);
  Reply reply = detection_reply(result, model, options);
  if (!options.output && !options.drawings && !options.truth) reply.text.insert(0, first_finds(result, *source, model));
  return reply;
}

const Registration kDetect(
    {.name = "detect",
     .summary = "Find and name objects in whole scenes",
     .reads_source = true,
     .resumable = true,
     .options = {{"--model", "MODEL", "A model from 'train --detector'", true},
                 {"--output", "FILE", "The detections, as CSV or COCO .json"},
                 {"--threshold", "T", "The least score of a detection (chosen in training)"},
                 {"--scales", "MIN:MAX", "The objects' sizes, as multiples of the trained size (chosen in training)"},
                 {"--truth", "FILE", "True boxes, as CSV or COCO .json, to measure the average precision"},
                 {"--match", "RULE", "When a detection has found a true box: iou:SHARE or center:PIXELS (iou:0.5)"},
                 {"--curve", "FILE", "The precision and recall at every threshold, as CSV"},
                 {"--attention", "SOURCE",
                  "Grey maps that weight the responses: one for all images, or one named like each"},
                 {"--draw", "DIR", "Save the images with their labelled boxes"}},
     .run = detect_command});

}  // namespace
}  // namespace hfm::cli
