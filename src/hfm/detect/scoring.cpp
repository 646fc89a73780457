#include "hfm/detect/scoring.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/synth/scenes.h"

namespace hfm {
namespace {

constexpr int kFalseAlarm = -1, kIgnored = -2;
constexpr int kCocoOverlaps = 10, kCocoRecalls = 101;
constexpr size_t kCocoDetections = 100;

/// How well two boxes agree, higher being better; nothing if the rule is not met.
std::optional<double> agreement(MatchRule rule, const Box& found, const Box& object) {
  if (rule.kind == MatchRule::Kind::iou) {
    const double share = overlap(found, object);
    return share >= rule.limit - 1e-12 ? std::optional(share) : std::nullopt;
  }
  const double distance =
      std::max(std::abs(found.centre_x() - object.centre_x()), std::abs(found.centre_y() - object.centre_y()));
  return distance <= rule.limit + 1e-9 ? std::optional(-distance) : std::nullopt;
}

bool covers(MatchRule rule, const IgnoredBox& region, const Box& found) {
  if (!region.crowd) return agreement(rule, found, region.box).has_value();
  const double least = rule.kind == MatchRule::Kind::iou ? rule.limit : 0.5;
  return shared_area(found, region.box) >= (least - 1e-12) * found.area();
}

/// Takes the free object that agrees best, and of equals the last, as pycocotools does.
int take_best(MatchRule rule, const Box& found, std::span<const Detection> objects, std::vector<bool>& taken,
              std::optional<int> label) {
  std::optional<double> best;
  int chosen = kFalseAlarm;
  for (size_t index = 0; index < objects.size(); ++index) {
    if ((label && objects[index].label != *label) || taken[index]) continue;
    const auto value = agreement(rule, found, objects[index].box);
    if (value && value >= best) best = value, chosen = int(index);
  }
  if (best) taken[size_t(chosen)] = true;
  return chosen;
}

/// The mean, over levels of recall, of the best precision at that recall or more. `precisions` has one for each hit.
double interpolated_precision(std::span<const double> precisions, size_t objects) {
  double sum = 0, best = 0;
  size_t hits = precisions.size();
  for (int level = kCocoRecalls - 1; level >= 0; --level) {
    // The levels are rounded as NumPy rounds them, which decides where a recall equals one.
    while (hits > 0 && double(hits) / double(objects) >= level * 0.01) best = std::max(best, precisions[--hits]);
    sum += best;
  }
  return sum / kCocoRecalls;
}

template <class Worse>
void keep_if_worst(std::vector<Mistake>& worst, const Mistake& mistake, Worse worse) {
  worst.insert(std::ranges::upper_bound(worst, mistake.score, worse, &Mistake::score), mistake);
  if (worst.size() > DetectionScores::kMostMistakes) worst.pop_back();
}

}  // namespace

MatchRule MatchRule::parse(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string word = lower_case(text.substr(0, colon));
  const double limit = parse_number(text.substr(colon + 1)).value_or(-1);
  if (word == "iou" && limit > 0 && limit <= 1) return {Kind::iou, limit};
  if ((word == "center" || word == "centre") && limit >= 0) return {Kind::centre, limit};
  refuse("`match` must be iou:SHARE or center:PIXELS, such as iou:0.5 or center:4, not '{}'", text);
}

std::string MatchRule::text() const { return fmt::format("{}:{:g}", kind == Kind::iou ? "iou" : "center", limit); }

Scorer::Scorer(MatchRule rule, std::vector<std::string> found_labels, std::vector<std::string> true_labels,
               std::vector<double> thresholds)
    : rule_(rule),
      found_labels_(std::move(found_labels)),
      labels_(std::move(true_labels)),
      thresholds_(std::move(thresholds)),
      tallies_(labels_.size() + 1) {
  for (const std::string& label : found_labels_) {
    class_of_.push_back(size_t(std::ranges::find(labels_, label) - labels_.begin()));
  }
  if (labels_.empty() || class_of_.empty() || std::ranges::min(class_of_) < labels_.size()) return;
  const std::vector<std::string> plain = {kPlainLabel};
  if (labels_.size() > 1 || (labels_ != plain && found_labels_ != plain)) {
    refuse("the true boxes have no label of the model: they have '{}', and the model has '{}'", labels_[0],
           found_labels_[0]);
  }
  places_only_ = true;
  std::ranges::fill(class_of_, 0);
}

/// For each detection, the object that it found, or kFalseAlarm or kIgnored.
std::vector<int> Scorer::match(MatchRule rule, std::span<const Detection> found, std::span<const Detection> objects,
                               std::span<const IgnoredBox> ignored) const {
  std::vector<bool> taken(objects.size());
  std::vector<int> matches;
  for (const Detection& detection : found) {
    const int object = take_best(rule, detection.box, objects, taken, int(class_of(detection)));
    const auto excuses = [&](const IgnoredBox& region) {
      return (places_only_ || region.label == found_labels_[size_t(detection.label)]) &&
             covers(rule, region, detection.box);
    };
    matches.push_back(object == kFalseAlarm && std::ranges::any_of(ignored, excuses) ? kIgnored : object);
  }
  return matches;
}

void Scorer::add_ranked(std::span<const Detection> found, std::span<const int> matches,
                        std::span<const Detection> objects) {
  std::vector<bool> taken(objects.size());
  for (const int object : matches) {
    if (object >= 0) taken[size_t(object)] = true;
  }
  // Of the wrong answers, the first on each object that is still missed has mislabelled it.
  for (size_t index = 0; index < found.size(); ++index) {
    if (matches[index] == kIgnored) continue;
    const bool correct = matches[index] >= 0;
    const bool mislabelled = !correct && take_best(rule_, found[index].box, objects, taken, std::nullopt) >= 0;
    tallies_[class_of(found[index])].answers.push_back({found[index].score, correct, mislabelled});
  }
}

void Scorer::add_coco(std::span<const Detection> found, std::span<const Detection> objects,
                      std::span<const IgnoredBox> ignored, std::vector<CocoAnswer> Tally::*list) {
  std::vector<Detection> surest;
  std::vector<CocoAnswer> answers;
  std::map<size_t, size_t> counts;
  for (const Detection& detection : found) {
    if (++counts[class_of(detection)] > kCocoDetections) continue;
    surest.push_back(detection);
    answers.push_back({detection.score, uint32_t(scene_ids_.size())});
  }
  for (int level = 0; level < kCocoOverlaps; ++level) {
    const std::vector<int> matches = match({MatchRule::Kind::iou, 0.5 + 0.05 * level}, surest, objects, ignored);
    for (size_t index = 0; index < surest.size(); ++index) {
      if (matches[index] >= 0) answers[index].correct |= uint16_t(1 << level);
      if (matches[index] == kIgnored) answers[index].ignored |= uint16_t(1 << level);
    }
  }
  for (size_t index = 0; index < surest.size(); ++index) {
    (tallies_[class_of(surest[index])].*list).push_back(answers[index]);
  }
}

void Scorer::add(std::span<const Detection> found, std::span<const Detection> objects,
                 std::span<const IgnoredBox> ignored, size_t image) {
  const std::vector<int> matches = match(rule_, found, objects, ignored);
  add_ranked(found, matches, objects);
  add_coco(found, objects, ignored, &Tally::coco);

  std::vector<Detection> accepted;
  std::ranges::copy_if(found, std::back_inserter(accepted), [&](const Detection& detection) {
    return thresholds_.empty() || detection.score >= thresholds_[size_t(detection.label)];
  });
  add_coco(accepted, objects, ignored, &Tally::coco_accepted);
  std::vector<bool> hit(objects.size());
  const std::vector<int> outcomes = match(rule_, accepted, objects, ignored);
  for (size_t index = 0; index < accepted.size(); ++index) {
    const auto& [box, label, score] = accepted[index];
    if (outcomes[index] >= 0) hit[size_t(outcomes[index])] = true;
    if (outcomes[index] != kFalseAlarm) continue;
    ++tallies_[class_of(accepted[index])].false_alarms;
    keep_if_worst(false_alarms_, {image, box, found_labels_[size_t(label)], score}, std::greater());
  }

  std::vector<std::optional<float>> scores(objects.size());
  for (size_t index = 0; index < found.size(); ++index) {
    if (matches[index] >= 0) scores[size_t(matches[index])] = found[index].score;
  }
  for (size_t index = 0; index < objects.size(); ++index) {
    const size_t label = size_t(objects[index].label);
    ++tallies_[label].objects;
    tallies_[label].hits += hit[index] ? 1 : 0;
    if (!hit[index]) keep_if_worst(misses_, {image, objects[index].box, labels_[label], scores[index]}, std::less());
  }
  scene_ids_.emplace_back(int64_t(scene_ids_.size()));
}

void Scorer::add(std::span<const Detection> found, const Truth& truth, size_t image) {
  if (truth.unannotated.contains(image)) return;
  add(found, truth.of_image[image], truth.ignored_in(image), image);
  if (truth.coco.of_image.contains(image)) scene_ids_.back() = truth.coco.of_image.at(image);
}

CocoPrecision Scorer::coco_precision(std::vector<CocoAnswer> answers, size_t objects) const {
  std::ranges::stable_sort(answers, [&](const CocoAnswer& a, const CocoAnswer& b) {
    return a.score != b.score ? a.score > b.score : scene_ids_[a.scene] < scene_ids_[b.scene];
  });
  CocoPrecision result;
  for (int level = 0; level < kCocoOverlaps; ++level) {
    std::vector<double> precisions;
    size_t counted = 0;
    for (const CocoAnswer& answer : answers) {
      if ((answer.ignored >> level & 1) == 0) ++counted;
      if ((answer.correct >> level & 1) != 0) precisions.push_back(double(precisions.size() + 1) / double(counted));
    }
    const double precision = interpolated_precision(precisions, objects);
    if (level == 0) result.at_50 = precision;
    result.over_50_95 += precision / kCocoOverlaps;
  }
  return result;
}

DetectionScores Scorer::scores() const {
  DetectionScores result{.images = scene_ids_.size(), .false_alarms = false_alarms_, .misses = misses_};
  std::vector<ScoredAnswer> all;
  for (size_t label = 0; label < tallies_.size(); ++label) {
    const Tally& tally = tallies_[label];
    all.insert(all.end(), tally.answers.begin(), tally.answers.end());
    result.objects += tally.objects;
    result.accepted.hits += tally.hits;
    result.accepted.false_alarms += tally.false_alarms;
    if (tally.objects == 0) continue;
    result.classes.push_back({labels_[label],
                              tally.objects,
                              precision_recall(tally.answers, tally.objects),
                              coco_precision(tally.coco, tally.objects),
                              {tally.hits, tally.false_alarms, tally.objects - tally.hits,
                               coco_precision(tally.coco_accepted, tally.objects)}});
  }
  result.accepted.misses = result.objects - result.accepted.hits;
  result.pooled = precision_recall(std::move(all), result.objects);
  const double classes = double(result.classes.size());
  const auto add_share = [&](CocoPrecision& mean, const CocoPrecision& part) {
    mean = {mean.at_50 + part.at_50 / classes, mean.over_50_95 + part.over_50_95 / classes};
  };
  for (const DetectionScores::Class& each : result.classes) {
    result.mean_average_precision += each.ranking.average_precision / classes;
    add_share(result.coco, each.coco);
    add_share(result.accepted.coco, each.accepted.coco);
  }
  return result;
}

}  // namespace hfm
