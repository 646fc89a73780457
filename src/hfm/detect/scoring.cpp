#include "hfm/detect/scoring.h"

#include <cmath>
#include <map>
#include <optional>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {
namespace {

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

Scorer::Scorer(MatchRule rule, const std::vector<std::string>& found_labels, std::vector<std::string> true_labels)
    : rule_(rule), labels_(std::move(true_labels)), objects_(labels_.size()), answers_(labels_.size() + 1) {
  std::map<std::string_view, int> places;
  for (const std::string& label : labels_) places.emplace(label, int(places.size()));
  for (const std::string& label : found_labels) true_label_of_.push_back(places.contains(label) ? places[label] : -1);
}

void Scorer::add(std::span<const Detection> found, std::span<const Detection> objects) {
  for (const Detection& object : objects) ++objects_[size_t(object.label)];
  std::vector<bool> taken(objects.size());
  const auto take_best = [&](const Box& box, const auto& suits) {
    std::optional<double> best;
    size_t chosen = 0;
    for (size_t index = 0; index < objects.size(); ++index) {
      if (!suits(objects[index].label) || taken[index]) continue;
      if (const auto value = agreement(rule_, box, objects[index].box); value > best) best = value, chosen = index;
    }
    if (best) taken[chosen] = true;
    return best.has_value();
  };
  std::vector<bool> correct;
  for (const Detection& find : found) {
    correct.push_back(take_best(find.box, [&](int label) { return label == true_label_of_[size_t(find.label)]; }));
  }
  // Of the wrong answers, the first on each object that is still missed has mislabelled it.
  for (size_t index = 0; index < found.size(); ++index) {
    const Detection& find = found[index];
    const bool mislabelled = !correct[index] && take_best(find.box, [](int) { return true; });
    const int label = true_label_of_[size_t(find.label)];
    answers_[label < 0 ? labels_.size() : size_t(label)].push_back({find.score, correct[index], mislabelled});
  }
}

DetectionScores Scorer::scores() const {
  DetectionScores result;
  for (size_t label = 0; label < labels_.size(); ++label) {
    if (objects_[label] == 0) continue;
    result.objects += objects_[label];
    result.classes.push_back(
        {labels_[label], objects_[label], precision_recall(answers_[label], objects_[label]).average_precision});
  }
  std::vector<ScoredAnswer> all;
  for (const std::vector<ScoredAnswer>& some : answers_) all.insert(all.end(), some.begin(), some.end());
  result.pooled = precision_recall(std::move(all), result.objects);
  return result;
}

}  // namespace hfm
