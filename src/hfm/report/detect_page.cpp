#include "hfm/report/detect_page.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "hfm/base/text.h"
#include "hfm/detect/level.h"
#include "hfm/outputs/drawing.h"
#include "hfm/report/page.h"

namespace hfm {
namespace {

constexpr size_t kChartedClasses = 8, kCurvePoints = 300;
constexpr BoxColour kTrueColour{60, 220, 90}, kIgnoredColour{170, 170, 170}, kMissColour{255, 205, 40},
    kAlarmColour{255, 60, 60};

/// A box with its surroundings, among the true boxes if there are any.
Image box_picture(const Image& scene, const Mistake& shown, BoxColour colour, const Truth* truth) {
  constexpr double kSide = 200, kSurroundings = 1.8;
  const double side = std::max(kSurroundings * std::max(shown.box.width, shown.box.height), 48.0);
  const Box around = Box::around(shown.box.centre_x(), shown.box.centre_y(), side, side);
  const Box part =
      clipped_to({std::floor(around.x), std::floor(around.y), std::ceil(side), std::ceil(side)}, scene.shape);
  const double zoom = kSide / std::max(part.width, part.height);
  const auto length = [zoom](double pixels) { return std::max(1, int(pixels * zoom)); };
  Image picture = in_colour(resized(mirrored_crop(scene, int(part.x), int(part.y), int(part.width), int(part.height)),
                                    length(part.width), length(part.height)));
  const auto draw = [&](const Box& box, BoxColour pen, int thickness) {
    if (shared_area(box, part) == 0) return;
    draw_box(scaled({box.x - part.x, box.y - part.y, box.width, box.height}, zoom, zoom), pen, thickness, picture);
  };
  if (truth != nullptr) {
    for (const IgnoredBox& region : truth->ignored_in(shown.image)) draw(region.box, kIgnoredColour, 1);
    for (const Detection& object : truth->of_image[shown.image]) draw(object.box, kTrueColour, 1);
  }
  draw(shown.box, colour, 2);
  return picture;
}

void add_box_pictures(Page& page, const Source& source, const Model& model, std::span<const Mistake> boxes,
                      BoxColour colour, const Truth* truth) {
  std::map<size_t, std::vector<size_t>> of_image;
  for (size_t index = 0; index < boxes.size(); ++index) of_image[boxes[index].image].push_back(index);
  std::vector<size_t> images;
  for (const auto& [image, indices] : of_image) images.push_back(image);
  std::vector<Image> pictures(boxes.size());
  source.read(images, model.recipe.input.at_own_size(Color::rgb), [&](size_t place, const Image& scene) {
    for (const size_t index : of_image.at(images[place]))
      pictures[index] = box_picture(scene, boxes[index], colour, truth);
  });
  for (size_t index = 0; index < boxes.size(); ++index) {
    const auto& [image, box, label, score] = boxes[index];
    if (pictures[index].pixels.empty()) continue;
    page.picture(pictures[index],
                 fmt::format("{}, {}, in {}", label, score ? fmt::format("score {:.2f}", *score) : "not found",
                             shortened(source.id(image), 60)),
                 1);
  }
}

/// A few hundred points of a curve.
template <class X, class Y>
Series thinned_series(const PrecisionRecall& ranking, std::string name, X x, Y y) {
  Series series{std::move(name)};
  double drawn_recall = -1, drawn_threshold = INFINITY;
  for (const PrecisionRecall::Point& point : ranking.curve) {
    const double moved = std::max(point.recall - drawn_recall, drawn_threshold - point.threshold);
    if (moved * kCurvePoints < 1 && &point != &ranking.curve.back()) continue;
    drawn_recall = point.recall;
    drawn_threshold = point.threshold;
    series.x.push_back(std::invoke(x, point));
    series.y.push_back(std::invoke(y, point));
  }
  return series;
}

void add_curves(Page& page, const DetectionScores& scores) {
  const auto f1 = [](const PrecisionRecall::Point& point) {
    return point.recall > 0 ? 2 * point.precision * point.recall / (point.precision + point.recall) : 0;
  };
  std::vector<const DetectionScores::Class*> charted;
  for (const DetectionScores::Class& each : scores.classes) charted.push_back(&each);
  page.heading("Curves");
  if (charted.size() > kChartedClasses) {
    std::ranges::stable_sort(charted, {}, [](const auto* each) { return each->ranking.average_precision; });
    charted.resize(kChartedClasses);
    page.paragraph(fmt::format("These are the {} classes with the lowest average precision.", kChartedClasses));
  }
  LineChart precision{"Precision and recall", {"recall", false, 0, 1}, {"precision", false, 0, 1}};
  LineChart balance{"F1 at each threshold", {"threshold"}, {"F1", false, 0, 1}};
  for (const DetectionScores::Class* each : charted) {
    precision.series.push_back(precision_series(each->ranking, each->label));
    balance.series.push_back(thinned_series(each->ranking, each->label, &PrecisionRecall::Point::threshold, f1));
  }
  page.chart(precision);
  page.chart(balance);
}

PageTable class_scores_table(const DetectionScores& scores) {
  PageTable table{
      {"class", "objects", "average precision", "over IoU 0.5 to 0.95", "found", "missed", "false alarms", "F1"}};
  for (const auto& [label, objects, ranking, coco, accepted] : scores.classes) {
    table.rows.push_back({label, std::to_string(objects), figure_text(ranking.average_precision),
                          figure_text(coco.over_50_95), std::to_string(accepted.hits), std::to_string(accepted.misses),
                          std::to_string(accepted.false_alarms), figure_text(accepted.f1())});
  }
  return table;
}

PageTable class_counts_table(const Model& model, const DetectResult& result) {
  PageTable table{{"class", "threshold", "detections"}};
  for (size_t label = 0; label < model.labels.size(); ++label) {
    table.rows.push_back(
        {model.labels[label], figure_text(result.thresholds[label]), std::to_string(result.of_label[label])});
  }
  return table;
}

}  // namespace

Series precision_series(const PrecisionRecall& ranking, std::string name) {
  return thinned_series(ranking, std::move(name), &PrecisionRecall::Point::recall, &PrecisionRecall::Point::precision);
}

std::string detect_page(const Source& source, const Model& model, const DetectOptions& options,
                        const DetectResult& result) {
  Page page("Detections in " + source.name(),
            fmt::format("{} in {}", counted(result.detections, "detection"), counted(result.count.images, "image")));
  if (result.scores) {
    const DetectionScores& scores = *result.scores;
    page.headlines({{"Mean average precision, " + options.match.text(), figure_text(scores.mean_average_precision)},
                    {"Over IoU 0.5 to 0.95", figure_text(scores.coco.over_50_95)},
                    {"Precision", figure_text(scores.accepted.precision())},
                    {"Recall", figure_text(scores.accepted.recall())}});
    page.table(class_scores_table(scores));
    add_curves(page, scores);
    page.heading("Worst misses");
    page.paragraph(scores.misses.empty()
                       ? "No object was missed."
                       : "The missed object is yellow, other true boxes are green, and ignored ones grey.");
    add_box_pictures(page, source, model, scores.misses, kMissColour, options.truth.get());
    page.heading("Worst false alarms");
    page.paragraph(
        scores.false_alarms.empty()
            ? "There was no false alarm."
            : "The detection is red, and true boxes are green. A sure one often shows an object that lacks its box.");
    add_box_pictures(page, source, model, scores.false_alarms, kAlarmColour, options.truth.get());
  } else {
    std::vector<Mistake> first;
    for (const auto& [image, each] : result.first)
      first.push_back({image, each.box, model.labels[size_t(each.label)], each.score});
    page.heading("First detections");
    page.paragraph("With true boxes, this page shows the curves and the worst mistakes.");
    add_box_pictures(page, source, model, first, kMissColour, nullptr);
  }
  page.heading("Counts");
  page.table(class_counts_table(model, result));
  return page.html();
}

}  // namespace hfm
