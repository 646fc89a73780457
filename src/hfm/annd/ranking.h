#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "hfm/annd/class_counts.h"
#include "hfm/base/features.h"

namespace hfm {

/// Distances that differ only by rounding count as equal.
struct Rounding {
  double relative = 0;  ///< Of a squared distance, from adding it up.
  double absolute = 0;  ///< Of a distance, from storing the coordinates.
};

/// What the rankings of many queries add up to, in `kShareUnit`s.
struct RankSums {
  /// The curve is drawn from no more ranks than these.
  static constexpr size_t kMostCurveRanks = 10'000;

  std::span<int64_t> agreement;  ///< At each of the first ranks. It is one thread's own.
  std::span<int64_t> confusion;  ///< Classes × classes, or empty. Threads may share it.
};

/// The nearest points of one query, gathered from distances that come in any order, in bounded memory.
class NeighbourList {
 public:
  /// It will rank `wanted` points, and whole any tie that crosses that rank.
  NeighbourList(const ClassCounts& class_counts, size_t wanted);
  /// The memory that it takes.
  static size_t bytes(const ClassCounts& class_counts, size_t wanted);

  void start(size_t label, Rounding rounding);
  /// Takes up to `Tile::kMostColumns` squared distances, with the labels of their points.
  void offer(std::span<const double> distances, const int64_t* labels);
  /// Fetches the place where `offer` will write. The lists of a batch are far larger than the cache.
  void prefetch() const {
    for (size_t ahead = 0; ahead < 24; ahead += 8) __builtin_prefetch(keys_.data() + size_ + ahead, 1);
  }
  /// Once every point has been offered: ranks them, with ties shared.
  Estimate finish(const RankSums& sums);

 private:
  int64_t last_tied_key(int64_t key) const;
  bool thin_out();
  void prune();
  template <class Visit>
  size_t visit_ties(const Visit& visit) const;
  void add_confusion(std::span<int64_t> confusion) const;

  const ClassCounts* class_counts_;
  size_t wanted_;
  int64_t label_mask_;
  size_t label_ = 0;
  Rounding rounding_;
  Buffer<int64_t> keys_;
  size_t size_ = 0;
  int64_t limit_ = 0;
  /// How often each key occurs that ties with the last wanted one but comes after it. A tie can hold most of a set.
  std::map<int64_t, size_t> beyond_;
};

}  // namespace hfm
