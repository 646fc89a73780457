#include "hfm/train/estimate.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {
namespace {

struct Tally {
  double right = 0, count = 0;

  void add(double share) { right += share, ++count; }
  double mean() const { return right / count; }
};

std::vector<bool> has_several_groups(std::span<const int> labels, const Groups& groups, size_t classes) {
  std::vector<size_t> first_group(classes, SIZE_MAX);
  std::vector<bool> several(classes);
  for (size_t item = 0; item < labels.size(); ++item) {
    size_t& first = first_group[size_t(labels[item])];
    if (first == SIZE_MAX) first = groups.of_item[item];
    if (first != groups.of_item[item]) several[size_t(labels[item])] = true;
  }
  return several;
}

}  // namespace

std::vector<size_t> within_score_limit(std::vector<size_t> items, size_t classes) {
  constexpr size_t kMostScores = size_t{1} << 26;
  const size_t count = std::min(items.size(), kMostScores / classes);
  for (size_t i = 0; i < count; ++i) items[i] = items[i * items.size() / count];
  items.resize(count);
  return items;
}

std::vector<size_t> testable_items(std::span<const int> labels, const Groups& groups, size_t classes) {
  const std::vector<bool> several = has_several_groups(labels, groups, classes);
  std::vector<size_t> items;
  for (size_t item = 0; item < labels.size(); ++item) {
    if (several[size_t(labels[item])]) items.push_back(item);
  }
  return within_score_limit(std::move(items), classes);
}

std::optional<AccuracyEstimate> estimate_from(const HeldOut& held_out, std::span<const int> labels,
                                              const Groups& groups) {
  constexpr double kZ = 1.959964;
  if (held_out.items.empty()) return std::nullopt;
  std::map<size_t, Tally> of_item;
  for (size_t row = 0; row < held_out.items.size(); ++row) {
    of_item[held_out.items[row]].add(held_out.scores.best(row).label == held_out.labels[row] ? 1 : 0);
  }
  Tally all, over_classes;
  std::map<int, Tally> of_class;
  std::map<size_t, double> group_sizes;
  for (const auto& [item, views] : of_item) {
    all.add(views.mean());
    of_class[labels[item]].add(views.mean());
    ++group_sizes[groups.of_item[item]];
  }
  for (const auto& each : of_class) over_classes.add(each.second.mean());

  double squared_sizes = 0;
  for (const auto& each : group_sizes) squared_sizes += each.second * each.second;
  const double trials = all.count * all.count / squared_sizes;  // Kish's effective size.
  const double share = all.mean(), prior = kZ * kZ / trials, middle = (share + prior / 2) / (1 + prior);
  const double half = std::sqrt(prior * share * (1 - share) + prior * prior / 4) / (1 + prior);
  const std::vector<bool> several = has_several_groups(labels, groups, held_out.scores.classes);
  const double testable =
      double(std::ranges::count_if(labels, [&](int label) { return several[size_t(label)]; })) / double(labels.size());
  return AccuracyEstimate{.accuracy = share,
                          .balanced_accuracy = over_classes.mean(),
                          .low = std::clamp(testable * (middle - half), 0.0, share),
                          .high = std::clamp(testable * (middle + half) + 1 - testable, share, 1.0),
                          .items = of_item.size(),
                          .groups = group_sizes.size(),
                          .untested_classes = held_out.scores.classes - of_class.size()};
}

std::string AccuracyEstimate::text(std::string_view noun, size_t classes) const {
  std::string lines = fmt::format(
      "Estimated accuracy: {:.1f}% (95% interval {:.1f} to {:.1f}%; mean over classes {:.1f}%), on {}{} that the fit "
      "never saw",
      100 * accuracy, 100 * low, 100 * high, 100 * balanced_accuracy, counted(items, noun),
      groups < items ? " in " + counted(groups, "group") : "");
  if (untested_classes > 0) {
    lines += fmt::format("\n{} of the {} classes could not be tested: that needs two {}s, or groups, that differ",
                         untested_classes, classes, noun);
  }
  if (low <= 1 / double(classes) && high < 0.9) lines += "\nThat may be no better than guessing";
  return lines;
}

}  // namespace hfm
