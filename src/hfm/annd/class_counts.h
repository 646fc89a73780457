#pragma once

// The closed form of the Average Nearest Neighbour Descriptor, which docs/annd.md derives.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace hfm {

struct Estimate {
  double value = 0, low = 0, high = 0;
};

/// The mean accuracy of a nearest-neighbour classifier whose nodes are a random subset of `size` points.
struct CagPoint {
  size_t size = 0;
  Estimate accuracy;
};

/// The confusion matrix is dense, so it has a limit.
constexpr size_t kMostConfusedClasses = 1000;

/// Shares from 0 to 1 are added up as integers, so that the order of the points and the ranks cannot matter.
constexpr double kShareUnit = 1 << 30;
inline int64_t share_units(double share) { return int64_t(2 * share * kShareUnit + 1) / 2; }

/// The sizes of the classes, and what follows from them.
class ClassCounts {
 public:
  explicit ClassCounts(std::vector<size_t> class_sizes);

  size_t points() const { return points_; }
  const std::vector<size_t>& class_sizes() const { return class_sizes_; }
  /// The accuracy of a guess: the sum of the squared shares of the classes.
  double chance() const { return chance_; }
  /// The weight of the ranks after the first `before` up to `last`: Σ 1 / (k(k + 1)).
  static double weight(size_t before, size_t last) {
    return double(last - before) / (double(before + 1) * double(last + 1));
  }
  /// The fewest neighbours of each point that leave no more than `tolerance` between the bounds of the ANND.
  size_t neighbours_for(double tolerance) const;

  /// What the nearest neighbours of one point showed.
  struct Ranking {
    size_t label = 0;
    size_t seen = 0, agreeing = 0;  ///< How many were ranked, and how many of them have its label.
    double first = 0;               ///< The agreement at rank 1, which is below 1 only among duplicates.
    double weighted = 0;            ///< Σ agreement / (k(k + 1)) over those ranks.
  };
  /// The point's own ANND. The bounds put its unseen classmates last and first; the value spreads them evenly.
  Estimate hardness(const Ranking& ranking) const;

  /// The curve from the agreement at the first ranks, and the mean share of the queries' own classes. It has every size
  /// for a small set, and a few hundred otherwise.
  std::vector<CagPoint> cag(std::span<const double> agreement, double own_share) const;

 private:
  std::vector<size_t> class_sizes_;
  size_t points_ = 0;
  double chance_ = 0;
};

/// The ANND from the hardness of the queries, in any order. If they are a random sample of the `points`, the bounds
/// are a 95% interval.
Estimate mean_hardness(std::span<const Estimate> hardness, size_t points);

}  // namespace hfm
