#include "hfm/detect_training/validation.h"

#include <algorithm>
#include <cmath>

namespace hfm {
namespace {

struct SearchedScene {
  std::vector<Detection> found, objects;
  std::vector<IgnoredBox> ignored;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    size_t count = ignored.size();
    archive& found& objects& count;
    ignored.resize(count);
    for (auto& [box, label, crowd] : ignored) archive& box.x& box.y& box.width& box.height& label& crowd;
  }
};

/// F1 is smoothed over the thresholds first, so that neither one lucky score nor the end of a plateau is chosen.
std::optional<double> smoothed_best_threshold(const PrecisionRecall& ranking, double sparser) {
  constexpr int kSteps = 150;
  constexpr double kStep = 0.01, kSpread = 4;
  std::array<double, kSteps> f1{}, smoothed{};
  for (const auto& [threshold, precision, recall, lenient] : ranking.curve) {
    if (recall == 0 || threshold < 0) continue;
    const double sparse_precision = precision / (precision + sparser * (1 - precision));
    const int reached = int(std::min(threshold / kStep + 1, double{kSteps}));
    std::fill_n(f1.begin(), reached, 2 * sparse_precision * recall / (sparse_precision + recall));
  }
  if (f1[0] == 0) return std::nullopt;
  for (int step = 0; step < kSteps; ++step) {
    for (int other = 0; other < kSteps; ++other) {
      smoothed[size_t(step)] += f1[size_t(other)] * std::exp(-std::pow((step - other) / kSpread, 2) / 2);
    }
  }
  // The middle of those that are all but the best.
  const double enough = 0.998 * std::ranges::max(smoothed);
  const auto best = std::ranges::max_element(smoothed);
  auto first = best, last = best;
  while (first != smoothed.begin() && first[-1] >= enough) --first;
  while (last + 1 != smoothed.end() && last[1] >= enough) ++last;
  return kStep * double((first - smoothed.begin()) + (last - smoothed.begin())) / 2;
}

}  // namespace

std::optional<DetectorEstimate> DetectorEstimate::of(const DetectionScores& scores,
                                                     const std::vector<std::string>& labels) {
  if (scores.classes.empty()) return std::nullopt;
  DetectorEstimate estimate{scores.pooled.average_precision, scores.images};
  auto label = labels.begin();
  for (const DetectionScores::Class& each : scores.classes) {
    label = std::find(label, labels.end(), each.label);
    estimate.classes.push_back({size_t(label - labels.begin()), each.objects, each.ranking.average_precision});
  }
  return estimate;
}

double DetectorEstimate::mean() const {
  double sum = 0;
  for (const Class& each : classes) sum += each.average_precision;
  return sum / double(classes.size());
}

size_t DetectorEstimate::objects() const {
  size_t sum = 0;
  for (const Class& each : classes) sum += each.objects;
  return sum;
}

Bundle FittedDetector::packed() && {
  std::vector<double> figures{double(views)};
  if (estimate) {
    figures.insert(figures.end(), {estimate->pooled, double(estimate->scenes)});
    for (const auto& [label, objects, precision] : estimate->classes)
      figures.insert(figures.end(), {double(label), double(objects), precision});
  }
  put_numbers(arrays, "figures", figures);
  return std::move(arrays);
}

FittedDetector FittedDetector::unpacked(Bundle bundle) {
  const auto member = bundle.arrays.extract("figures");
  const std::span<const double> figures = member.mapped().values<double>();
  FittedDetector fitted{std::move(bundle), size_t(figures[0])};
  if (figures.size() == 1) return fitted;
  fitted.estimate = {figures[1], size_t(figures[2])};
  for (size_t first = 3; first < figures.size(); first += 3) {
    fitted.estimate->classes.push_back({size_t(figures[first]), size_t(figures[first + 1]), figures[first + 2]});
  }
  return fitted;
}

DetectionScores validate(const Context& context, const TrainingScenes& scenes, std::span<const Detector> detectors,
                         const std::vector<std::string>& labels, Scales scales) {
  const auto read = [&](Range numbers, const TrainingScenes::Visitor& visit) { scenes.tests(numbers, visit); };
  const auto search = [&](size_t /*number*/, TrainingScene scene) {
    return SearchedScene{detectors[size_t(std::max(scene.fold, 0))].find(scene.image, scales), std::move(scene.objects),
                         std::move(scene.ignored)};
  };
  Scorer scorer({}, labels, labels);
  for (const auto& [found, objects, ignored] :
       map_scenes<SearchedScene>(context, "searching held-out scenes", scenes.test_count(), read, search)) {
    scorer.add(found, objects, ignored);
  }
  return scorer.scores();
}

void choose_thresholds(const DetectionScores& scores, const std::vector<std::string>& labels, double sparser,
                       Calibration& calibration) {
  constexpr double kUsual = 0.4, kPriorObjects = 10;
  const auto rounded = [](double threshold) { return std::round(threshold * 1000) / 1000; };
  const auto shrunk = [&](const PrecisionRecall& ranking, size_t objects, double prior, double prior_objects) {
    const double own = smoothed_best_threshold(ranking, sparser).value_or(prior);
    return rounded((own * double(objects) + prior * prior_objects) / (double(objects) + prior_objects));
  };
  calibration.threshold = shrunk(scores.pooled, scores.objects, kUsual, 1);
  calibration.class_thresholds.assign(labels.size(), calibration.threshold);
  if (labels.size() == 1) return;
  auto label = labels.begin();
  for (const DetectionScores::Class& each : scores.classes) {
    label = std::find(label, labels.end(), each.label);
    calibration.class_thresholds[size_t(label - labels.begin())] =
        shrunk(each.ranking, each.objects, calibration.threshold, kPriorObjects);
  }
}

}  // namespace hfm
