#include "hfm/train/evidence.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "hfm/base/random.h"
#include "hfm/kernels/exponentials.h"
#include "hfm/train/estimate.h"

namespace hfm {

Losses::Losses(const Scores& scores, std::span<const int> labels) : losses_(scores.rows()) {
  constexpr int kHalvings = 9;
  const size_t classes = scores.classes;
  std::vector<double> gaps(scores.values.size());
  for (size_t row = 0; row < scores.rows(); ++row) {
    const float top = std::ranges::max(scores.row(row));
    std::ranges::transform(scores.row(row), &gaps[row * classes], [top](float score) { return top - score; });
  }
  // Where all answers are right, the best temperature would be 0 and leave no loss to compare. So it has a limit.
  const double mean_gap = std::accumulate(gaps.begin(), gaps.end(), 0.0) / double(scores.rows() * (classes - 1));
  double low = 0, high = mean_gap > 0 ? (std::log(double(classes)) + 5) / mean_gap : 0;
  std::vector<float> weights(gaps.size());
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double sharpness = (low + high) / 2;
    exponentials(gaps, -sharpness, weights.data());
    double slope = 0;
    for (size_t row = 0; row < scores.rows(); ++row) {
      const float* const own = &weights[row * classes];
      const double sum = std::accumulate(own, own + classes, 0.0), gap = gaps[row * classes + size_t(labels[row])];
      losses_[row] = sharpness * gap + std::log(sum);
      slope += gap - std::inner_product(own, own + classes, &gaps[row * classes], 0.0) / sum;
    }
    (slope < 0 ? low : high) = sharpness;
  }
}

double Losses::mean() const { return std::accumulate(losses_.begin(), losses_.end(), 0.0) / double(losses_.size()); }

bool Losses::beats(const Losses& other, double errors) const {
  constexpr double kTrifle = 0.002;
  const double gain = other.mean() - mean(), count = double(losses_.size());
  double squares = 0;
  for (size_t row = 0; row < losses_.size(); ++row) squares += std::pow(other.losses_[row] - losses_[row] - gain, 2);
  return gain > std::max(errors * std::sqrt(squares) / count, kTrifle);
}

TrialSet::TrialSet(std::span<const int> all_labels, const Groups& all_groups, size_t most, uint64_t seed) {
  constexpr size_t kEnoughOfClass = 10;
  std::vector<size_t> order(all_labels.size());
  std::iota(order.begin(), order.end(), 0);
  Random(seed, "trial set").shuffle(order);
  std::map<int, std::vector<size_t>> of_label;
  for (const size_t item : order) of_label[all_labels[item]].push_back(item);
  std::vector<std::vector<size_t>> chosen;
  for (auto& each : of_label) chosen.push_back(std::move(each.second));
  Random(seed, "trial classes").shuffle(chosen);
  std::stable_partition(chosen.begin(), chosen.end(),
                        [](const std::vector<size_t>& members) { return members.size() > 1; });
  for (size_t count = 0; classes < chosen.size() && (count < most || classes < 2); ++classes) {
    count += std::min(chosen[classes].size(), kEnoughOfClass);
  }
  for (size_t turn = 0, before = SIZE_MAX; items.size() < most && items.size() != before; ++turn) {
    before = items.size();
    for (size_t label = 0; label < classes; ++label) {
      if (turn >= chosen[label].size()) continue;
      items.push_back(chosen[label][turn]);
      labels.push_back(int(label));
    }
  }
  std::map<size_t, size_t> numbers;
  for (const size_t item : items) {
    groups.of_item.push_back(numbers.try_emplace(all_groups.of_item[item], numbers.size()).first->second);
  }
  groups.count = numbers.size();
  tested = testable_items(labels, groups, classes);
  for (const size_t place : tested) tested_labels.push_back(labels[place]);
}

bool TrialSet::is_telling() const {
  constexpr size_t kGroupsOfClass = 3, kFewest = 12, kHundreds = 200;
  std::set<std::pair<int, size_t>> pairs;
  for (const size_t place : tested) pairs.emplace(labels[place], groups.of_item[place]);
  return pairs.size() >= std::min(std::max(kGroupsOfClass * classes, kFewest), kHundreds);
}

}  // namespace hfm
