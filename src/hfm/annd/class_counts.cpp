#include "hfm/annd/class_counts.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace hfm {
namespace {

/// Added in sorted order, so that the order of the points does not change the last bit.
double ordered_mean(std::span<const Estimate> estimates, double Estimate::*field) {
  std::vector<double> values;
  values.reserve(estimates.size());
  for (const Estimate& estimate : estimates) values.push_back(estimate.*field);
  std::ranges::sort(values);
  return std::accumulate(values.begin(), values.end(), 0.0) / double(values.size());
}

std::vector<size_t> subset_sizes(size_t points) {
  constexpr size_t kEverySizeUpTo = 10'000;
  constexpr size_t kEvenSteps = 200;
  std::vector<size_t> sizes;
  for (size_t size = 1; size < points;) {
    sizes.push_back(size);
    size += points <= kEverySizeUpTo ? 1 : std::clamp(size / 20, size_t{1}, points / kEvenSteps);
  }
  sizes.push_back(points);
  return sizes;
}

}  // namespace

ClassCounts::ClassCounts(std::vector<size_t> class_sizes)
    : class_sizes_(std::move(class_sizes)),
      points_(std::accumulate(class_sizes_.begin(), class_sizes_.end(), size_t{0})) {
  for (const size_t size : class_sizes_) chance_ += double(size) * double(size);
  chance_ /= double(points_) * double(points_);
}

size_t ClassCounts::neighbours_for(double tolerance) const {
  std::map<size_t, size_t> points_by_class_size;
  for (const size_t size : class_sizes_) points_by_class_size[size] += size;
  // The bounds differ by moving the point's classmates, or else all others, from the first unseen ranks to the last.
  const auto widest_gap = [&](size_t ranked) {
    double gap = 0;
    for (const auto& [size, count] : points_by_class_size) {
      gap += double(count) * weight(ranked, ranked + std::min(size, points_ - size));
    }
    return 2 * gap / double(points_) * double(points_ + 1) / double(points_) / (1 - chance_);
  };
  size_t least = 1;
  for (size_t most = points_; least < most;) {
    const size_t middle = (least + most) / 2;
    if (widest_gap(middle) <= tolerance) {
      most = middle;
    } else {
      least = middle + 1;
    }
  }
  return least;
}

Estimate ClassCounts::hardness(const Ranking& ranking) const {
  const auto m = double(points_);
  const auto with_unseen = [&](double unseen_weight) {
    const double ends = (double(class_sizes_[ranking.label]) / m + ranking.first) / 2;
    const double area = ((m + 1) * (ranking.weighted + unseen_weight) - ends) / m;
    return 2 * (1 - area) / (1 - chance_);
  };
  const size_t classmates = class_sizes_[ranking.label] - ranking.agreeing;
  const double low = with_unseen(weight(ranking.seen, ranking.seen + classmates));
  const double high = with_unseen(weight(points_ - classmates, points_));
  const double even = double(classmates) / (double(ranking.seen + 1) * (m + 1));
  return {std::min(std::max(with_unseen(even), low), high), low, high};
}

std::vector<CagPoint> ClassCounts::cag(std::span<const double> agreement, double own_share) const {
  const auto m = double(points_);
  const double unseen_ranks = m - double(agreement.size());
  const double unseen_sum = own_share * m - std::accumulate(agreement.begin(), agreement.end(), 0.0);
  const double unseen_agreement = std::clamp(unseen_sum / std::max(unseen_ranks, 1.0), 0.0, 1.0);
  std::vector<CagPoint> curve{{1, {own_share, own_share, own_share}}};
  for (const size_t size : subset_sizes(points_)) {
    if (size == 1) continue;
    double known = 0;
    double undecided = 1;  // The chance that none of the ranks so far is a node.
    for (size_t rank = 0; rank < agreement.size() && undecided > 0; ++rank) {
      const double decides = undecided * double(size) / (m - double(rank));
      known += decides * agreement[rank];
      undecided = undecided - decides < 1e-14 ? 0 : undecided - decides;
    }
    curve.push_back({size, {known + undecided * unseen_agreement, known, known + undecided}});
  }
  return curve;
}

Estimate mean_hardness(std::span<const Estimate> hardness, size_t points) {
  Estimate mean{ordered_mean(hardness, &Estimate::value), ordered_mean(hardness, &Estimate::low),
                ordered_mean(hardness, &Estimate::high)};
  if (hardness.size() == points) return mean;

  const auto n = double(hardness.size());
  double variance = 0;
  double third_moment = 0;
  for (const Estimate& each : hardness) {
    variance += std::pow(each.value - mean.value, 2) / (n - 1);
    third_moment += std::pow(each.value - mean.value, 3) / n;
  }
  const double unsampled = 1 - n / double(points);
  const double error = std::sqrt(variance / n * unsampled);
  // Student's quantile, to first order. A few hard points skew the mean, so the interval reaches further on their side
  // (Cornish–Fisher).
  constexpr double kNormal = 1.959964;
  const double quantile = kNormal * (1 + (kNormal * kNormal + 1) / (4 * (n - 1)));
  const double skew = variance > 0 ? third_moment / std::pow(variance, 1.5) * std::sqrt(unsampled / n) : 0;
  const double lean = skew * (2 * kNormal * kNormal + 1) / 6;
  mean.low = std::max(0.0, mean.low - error * (quantile - std::min(lean, 0.0)));
  mean.high += error * (quantile + std::max(lean, 0.0));
  return mean;
}

}  // namespace hfm
