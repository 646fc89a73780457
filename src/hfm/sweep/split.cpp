#include "hfm/sweep/split.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "hfm/base/random.h"

namespace hfm {
namespace {

/// Images that stay together.
using SplitUnit = std::vector<size_t>;

/// A group belongs to the class of its first image. Unlabelled images come first, as a class of their own.
std::vector<std::vector<SplitUnit>> units_by_class(const Source& source, size_t per_class) {
  const Classes classes = classes_of(source);
  std::vector<std::vector<SplitUnit>> units(classes.names.size() + 1);
  std::vector<size_t> taken(units.size());
  std::map<std::string, std::pair<size_t, size_t>> place_of_group;
  for (size_t index = 0; index < source.size(); ++index) {
    const int from_one = classes.of_item[index] + 1;
    const auto own = size_t(from_one);
    if (per_class > 0 && taken[own]++ >= per_class) continue;
    std::pair place(own, units[own].size());
    if (const std::string group = source.group(index); !group.empty()) {
      place = place_of_group.try_emplace(group, place).first->second;
    }
    if (place.second == units[place.first].size()) units[place.first].emplace_back();
    units[place.first][place.second].push_back(index);
  }
  return units;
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

}  // namespace

SplitIndices split_source(const Source& source, const SplitSettings& settings, bool with_test, uint64_t seed,
                          int fold) {
  SplitIndices parts;
  const auto add = [](std::vector<size_t>& part, const SplitUnit& unit) {
    part.insert(part.end(), unit.begin(), unit.end());
  };
  ShareCounter test_share(settings.test), validation_share(settings.validation);
  size_t dealt = 0, class_number = 0;
  for (std::vector<SplitUnit>& units : units_by_class(source, size_t(settings.per_class))) {
    Random random(seed, "split", class_number++);
    if (settings.kind != SplitKind::even_odd) random.shuffle(units);
    const size_t tested = test_share.of(units.size());
    std::vector<SplitUnit> training;
    for (size_t place = 0; place < units.size(); ++place) {
      bool is_test = place % 2 == 1;
      if (settings.kind == SplitKind::random) is_test = place < tested;
      if (settings.kind == SplitKind::folds)
        is_test = units.size() > 1 && int(dealt++ % size_t(settings.folds)) == fold;
      if (with_test && is_test) {
        add(parts.test, units[place]);
      } else {
        training.push_back(std::move(units[place]));
      }
    }
    random.shuffle(training);
    const size_t held = validation_share.of(training.size());
    for (size_t place = 0; place < training.size(); ++place)
      add(place < held ? parts.validation : parts.train, training[place]);
  }
  for (std::vector<size_t>* part : {&parts.train, &parts.validation, &parts.test}) std::ranges::sort(*part);
  return parts;
}

}  // namespace hfm
