#pragma once

#include <span>
#include <string>
#include <vector>

#include "hfm/annd/ranking.h"
#include "hfm/annd/share.h"

namespace hfm {

/// What is learned about one query. Points are named by their places.
struct QueryResult {
  size_t place = 0;
  Estimate hardness;
  size_t nearest_other = 0;
  double squared_distance = 0;  ///< To that point.
};

/// What some queries add up to.
struct ScanTotals {
  std::vector<int64_t> agreement, confusion;  ///< As in RankSums.
  std::vector<QueryResult> queries;
};

/// Ranks all points from a batch of queries at a time. Each rank takes the queries that it holds.
class NeighbourScan {
 public:
  /// `labels` has the class of each place, and `groups` is empty or has its group, with −1 for none. With `details`,
  /// it finds the confusion and the nearest point of another class.
  NeighbourScan(const Group& team, const PointShare& share, const ClassCounts& class_counts,
                const std::vector<int64_t>& labels, const std::vector<int>& groups, size_t dimensions,
                size_t neighbours, bool details);

  /// How many of `queries` a batch should hold: as many as fit a bounded memory. It does not depend on the ranks.
  size_t batch_size(size_t queries) const;
  /// Collective. The team's first rank gets the result, as bytes that may be saved.
  /// `on_block` is told which share of the batch is done.
  std::string scan(std::span<const size_t> places, const std::function<void(double)>& on_block);

  ScanTotals no_totals() const;
  /// Adds a result of `scan`.
  static void add(const std::string& result, ScanTotals& totals);

 private:
  void start(std::span<const size_t> places);
  void put_own_group_last(size_t place, size_t first, std::span<const double> distances, double* out) const;
  void take(const Tile& tile, size_t first_place);
  void finish(ScanTotals& totals);

  const Group& team_;
  const PointShare& share_;
  const ClassCounts& class_counts_;
  const std::vector<int64_t>& labels_;
  const std::vector<int>& groups_;
  size_t neighbours_;
  bool details_;
  Rows rows_;
  Buffer<uint8_t> row_bytes_;
  std::vector<NeighbourList> lists_;
  std::vector<QueryResult> results_;
};

}  // namespace hfm
