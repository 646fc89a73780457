#include "hfm/data/split.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "hfm/base/random.h"

namespace hfm {
namespace {

using GroupItems = std::vector<size_t>;
using ClassCounts = std::map<int, size_t>;

ClassCounts class_counts(std::span<const int> classes) {
  ClassCounts counts;
  for (const int label : classes) ++counts[label];
  return counts;
}

ClassCounts class_counts(std::span<const int> classes, const GroupItems& group) {
  ClassCounts counts;
  for (const size_t item : group) ++counts[classes[item]];
  return counts;
}

/// Takes a share of each class in turn. What rounding leaves over is carried to the next, so small classes add up.
class ShareCounter {
 public:
  explicit ShareCounter(double share) : share_(share) {}

  size_t of(size_t count) {
    owed_ += share_ * double(count);
    const double taken = std::clamp(std::round(owed_), 0.0, std::max(double(count) - 1, 0.0));
    owed_ = std::min(owed_ - taken, 0.5);
    return size_t(taken);
  }

 private:
  double share_, owed_ = 0;
};

/// The items that are still there to train on, so that groups which span classes never take the last of one.
class TrainingStock {
 public:
  explicit TrainingStock(std::span<const int> classes) : classes_(classes), left_(class_counts(classes)) {}

  bool take(const GroupItems& group) {
    const ClassCounts counts = class_counts(classes_, group);
    if (std::ranges::any_of(counts, [&](const auto& count) { return count.second == left_[count.first]; }))
      return false;
    for (const auto& [label, count] : counts) left_[label] -= count;
    return true;
  }

 private:
  std::span<const int> classes_;
  ClassCounts left_;
};

}  // namespace

std::vector<size_t> first_of_each_class(std::span<const int> classes, size_t count) {
  ClassCounts seen;
  std::vector<size_t> items;
  for (size_t item = 0; item < classes.size(); ++item) {
    if (count == 0 || seen[classes[item]]++ < count) items.push_back(item);
  }
  return items;
}

SplitIndices split_items(std::span<const int> classes, const Groups& groups, const SplitSettings& settings,
                         bool with_test, uint64_t seed, int fold) {
  // A group is dealt with the class of its first item.
  std::map<int, std::vector<GroupItems>> by_class;
  for (GroupItems& group : groups.members()) by_class[classes[group.front()]].push_back(std::move(group));
  const bool by_count = settings.train_per_class > 0, by_folds = settings.kind == SplitKind::folds;
  const std::vector<int> fold_of = by_folds ? assign_folds(classes, groups, settings.folds, seed) : std::vector<int>();

  SplitIndices parts;
  const auto add = [](std::vector<size_t>& part, const GroupItems& group) {
    part.insert(part.end(), group.begin(), group.end());
  };
  ShareCounter test_share(settings.test), validation_share(settings.validation);
  TrainingStock stock(classes);
  ClassCounts trained;
  const auto has_room = [&](const GroupItems& group) {
    return std::ranges::all_of(class_counts(classes, group), [&](const auto& count) {
      return trained[count.first] == 0 || trained[count.first] + count.second <= size_t(settings.train_per_class);
    });
  };
  for (auto& [label, own] : by_class) {
    Random random(seed, "split", uint64_t(int64_t{label} + 1));
    if (by_count || settings.kind != SplitKind::even_odd) random.shuffle(own);
    const size_t tested = test_share.of(own.size());
    std::vector<GroupItems> training;
    for (size_t place = 0; place < own.size(); ++place) {
      const bool is_test = by_count                             ? !has_room(own[place])
                           : by_folds                           ? fold_of[own[place].front()] == fold
                           : settings.kind == SplitKind::random ? place < tested
                                                                : place % 2 == 1;
      if (is_test && (with_test || by_count) && stock.take(own[place])) {
        if (with_test) add(parts.test, own[place]);
        continue;
      }
      for (const size_t item : own[place]) ++trained[classes[item]];
      training.push_back(std::move(own[place]));
    }
    random.shuffle(training);
    const size_t held = validation_share.of(training.size());
    for (size_t place = 0; place < training.size(); ++place) {
      add(place < held && stock.take(training[place]) ? parts.validation : parts.train, training[place]);
    }
  }
  for (std::vector<size_t>* part : {&parts.train, &parts.validation, &parts.test}) std::ranges::sort(*part);
  return parts;
}

std::vector<int> assign_folds(std::span<const int> classes, const Groups& groups, int folds, uint64_t seed) {
  std::vector<GroupItems> members = groups.members();
  Random(seed, "folds").shuffle(members);
  // Small groups come last, to even out what the large ones leave.
  std::ranges::stable_sort(members, std::greater(), &GroupItems::size);
  const ClassCounts total = class_counts(classes);
  std::vector<ClassCounts> in_fold(static_cast<size_t>(folds));
  std::vector<size_t> sizes(in_fold.size());
  std::vector<int> fold_of(classes.size(), -1);
  for (const GroupItems& group : members) {
    const ClassCounts counts = class_counts(classes, group);
    if (std::ranges::any_of(counts, [&](const auto& count) { return count.second == total.at(count.first); })) continue;
    // The fold that has least of the group's classes, and of those the smallest.
    std::vector<std::pair<double, size_t>> loads;
    for (size_t fold = 0; fold < in_fold.size(); ++fold) {
      double shares = 0;
      for (const auto& [label, count] : counts) {
        shares += double(count * in_fold[fold][label]) / std::pow(double(total.at(label)), 2);
      }
      loads.emplace_back(shares, sizes[fold]);
    }
    const auto fold = size_t(std::ranges::min_element(loads) - loads.begin());
    for (const auto& [label, count] : counts) in_fold[fold][label] += count;
    sizes[fold] += group.size();
    for (const size_t item : group) fold_of[item] = int(fold);
  }
  return fold_of;
}

std::vector<bool> choose_held_out(std::span<const int> classes, const Groups& groups, double share, uint64_t seed) {
  constexpr double kEnough = 4000;
  std::vector<bool> held(classes.size());
  if (share == 0 || held.empty()) return held;
  share = std::min(share, kEnough / double(held.size()));
  const ClassCounts total = class_counts(classes);
  ClassCounts taken;
  std::vector<GroupItems> members = groups.members();
  Random(seed, "held out").shuffle(members);
  for (const GroupItems& group : members) {
    const ClassCounts counts = class_counts(classes, group);
    const bool fits = std::ranges::all_of(counts, [&](const auto& member) {
      const auto [label, count] = member;
      const double quota = std::max(1.0, std::round(share * double(total.at(label))));
      return double(taken[label]) < quota && 2 * (taken[label] + count) <= total.at(label);
    });
    if (!fits) continue;
    for (const auto& [label, count] : counts) taken[label] += count;
    for (const size_t item : group) held[item] = true;
  }
  return held;
}

}  // namespace hfm
