#include "hfm/tasks/detect.h"

#include <algorithm>

#include "hfm/base/text.h"
#include "hfm/cli/command.h"
#include "hfm/outputs/model_file.h"
#include "hfm/report/detect_page.h"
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

std::string first_detections(const DetectResult& result, const Source& source, const Model& model) {
  std::string text;
  for (const auto& [image, each] : result.first) {
    text += fmt::format("{}  {}  {:.3f}  {:.0f}×{:.0f} at {:.0f}, {:.0f}\n", printable(source.id(image)),
                        printable(model.labels[size_t(each.label)]), each.score, each.box.width, each.box.height,
                        each.box.x, each.box.y);
  }
  return result.detections > result.first.size() ? text + "...\n" : text;
}

/// Such as "a threshold of 0.410", or "thresholds of 0.350 to 0.480".
std::string thresholds_text(const DetectResult& result) {
  const auto [least, most] = std::ranges::minmax(result.thresholds);
  return least == most ? fmt::format("a threshold of {:.3f}", least)
                       : fmt::format("thresholds of {:.3f} to {:.3f}", least, most);
}

void add_scores(const DetectionScores& scores, MatchRule match, Reply& reply) {
  const AcceptedScores& accepted = scores.accepted;
  reply.text += fmt::format("mean average precision {:.4f} over {}, matched by {}; pooled {:.4f}\n",
                            scores.mean_average_precision, counted(scores.objects, "object"), match.text(),
                            scores.pooled.average_precision);
  reply.text += fmt::format("as COCO counts it: {:.4f} at IoU 0.5, and {:.4f} over IoU 0.5 to 0.95\n",
                            scores.coco.at_50, scores.coco.over_50_95);
  reply.text += fmt::format("at the thresholds: precision {:.3f}, recall {:.3f}, F1 {:.3f}\n", accepted.precision(),
                            accepted.recall(), accepted.f1());
  reply.text +=
      fmt::format("saved detections: COCO AP50 {:.4f}, AP {:.4f}\n", accepted.coco.at_50, accepted.coco.over_50_95);
  const bool listed = scores.classes.size() > 1 && scores.classes.size() <= kListedDetectorClasses;
  if (listed) reply.text += "      AP  0.5-0.95     F1  objects  class\n";
  for (const DetectionScores::Class& each : scores.classes) {
    reply.json["class_average_precision"][each.label] = each.ranking.average_precision;
    reply.json["class_coco_ap"][each.label] = each.coco.over_50_95;
    reply.json["class_f1"][each.label] = each.accepted.f1();
    if (!listed) continue;
    reply.text += fmt::format("  {:.4f}    {:.4f}  {:.3f} {:8}  {}\n", each.ranking.average_precision,
                              each.coco.over_50_95, each.accepted.f1(), each.objects, printable(each.label));
  }
}

Reply detection_reply(const DetectResult& result, const Model& model, MatchRule match) {
  Reply reply{fmt::format("{} in {}, at {}\n", counted(result.detections, "detection"),
                          counted(result.count.images, "image"), thresholds_text(result)),
              result.measures()};
  for (size_t label = 0; label < model.labels.size(); ++label) {
    reply.json["class_thresholds"][model.labels[label]] = result.thresholds[label];
    if (result.of_label[label] > 0) reply.json["class_detections"][model.labels[label]] = result.of_label[label];
  }
  if (result.scores) add_scores(*result.scores, match, reply);
  return reply;
}

/// For `--json` with no file of boxes: the rows that the file would have.
nlohmann::ordered_json box_row(const std::string& image, const std::string& label, const Detection& detection) {
  const auto& [x, y, width, height] = detection.box;
  return {{"image", image},   {"label", label},          {"x", x}, {"y", y}, {"width", width},
          {"height", height}, {"score", detection.score}};
}

Reply detect_command(const Invocation& invocation) {
  const Context& context = invocation.context();
  DetectOptions options{.threshold = invocation.real("--threshold"),
                        .match = MatchRule::parse(invocation.text("--match", "iou:0.5"))};
  DetectOutputs outputs{invocation.destination(), invocation.destination("--counts"), invocation.destination("--draw")};
  if (invocation.has("--scales")) options.scales = Scales::parse(invocation.text("--scales"));
  const Model model = read_model(context, invocation.text("--model"));
  if (!model.is_detector())
    refuse("{} is not a detector; train one with 'hfm train --detector'", invocation.text("--model"));
  const AnnotatedScenes scenes =
      open_scenes(context, invocation.source_options(), invocation.text("--truth"), SceneUse::scoring);
  const SharedSource& source = scenes.source;
  options.truth = scenes.truth;
  for (const char* option : {"--match", "--curve"}) {
    if (invocation.has(option) && !options.truth) refuse("{} needs the true boxes: name them with --truth", option);
  }
  if (invocation.has("--attention"))
    options.attention = open_source(context, {.paths = {invocation.text("--attention")}, .uses_labels = false});

  const Destination curve = invocation.destination("--curve"), report = invocation.destination("--report");
  Provenance provenance;
  if (curve || report) {
    provenance = detection_provenance(*source, model, options);
    provenance.facts["boxes"] = options.truth ? options.truth->fingerprint() : "";
    provenance.facts["match"] = options.match.text();
  }
  const FileOutput curve_output(context, curve, {"detect --curve", provenance.facts});
  const FolderOutput report_output(context, report, {"detect --report", provenance.facts}, {"report.html"});
  nlohmann::ordered_json rows = nlohmann::ordered_json::array();
  const bool lists_boxes = invocation.has("--json") && !outputs.boxes;
  if (lists_boxes) {
    outputs.also = [&](size_t image, const Detection& each) {
      rows.push_back(box_row(source->id(image), model.labels[size_t(each.label)], each));
    };
  }
  const DetectResult result = detect_to_files(context, *source, model, options, outputs);
  context.group.on_root([&] {
    if (curve) write_file(curve.path, result.scores.value_or(DetectionScores()).pooled.csv(false));
    curve_output.finish();
    if (report) write_file(report.path / "report.html", detect_page(*source, model, options, result));
  });

  if (result.scores) note_foreign_boxes(context, *result.scores, model);
  Reply reply = detection_reply(result, model, options.match);
  if (lists_boxes) reply.json["boxes"] = std::move(rows);
  if (report) reply.text += fmt::format("report: {}\n", (report.path / "report.html").string());
  if (!outputs.boxes && !outputs.counts && !outputs.drawings && !report && !options.truth) {
    reply.text =
        first_detections(result, *source, model) + reply.text + "-o FILE saves them, and --draw DIR shows them\n";
  }
  return reply;
}

const Registration kDetect(
    {.name = "detect",
     .summary = "Find and name objects in whole scenes",
     .reads_source = true,
     .resumable = true,
     .options = {{"--model", "MODEL", "A model from 'train --detector'", true},
                 {"--output", "FILE", "The detections, as CSV or COCO .json"},
                 {"--threshold", "T", "The least score of a detection (chosen for each class in training)"},
                 {"--scales", "MIN:MAX", "The objects' sizes, as multiples of the trained size (chosen in training)"},
                 {"--truth", "PATH", "True boxes (CSV, COCO, VOC, YOLO or CVAT), to measure the average precision"},
                 {"--match", "RULE", "When a detection has found a true box: iou:SHARE or center:PIXELS (iou:0.5)"},
                 {"--curve", "FILE", "The precision and recall at every threshold, as CSV"},
                 {"--attention", "SOURCE",
                  "Grey maps that weight the scores: one for all images, or one named like each"},
                 {"--counts", "FILE", "How many objects of each class each image holds, as CSV"},
                 {"--report", "DIR", "A page with the curves, and with --truth the worst misses and false alarms"},
                 {"--draw", "DIR", "Save the images with their labelled boxes"}},
     .run = detect_command});

}  // namespace
}  // namespace hfm::cli
