#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "hfm/kernels/products.h"

namespace hfm {

struct Neighbour {
  size_t item = 0;
  double distance = HUGE_VAL;
};

/// The nearest rows of one query so far, with their squared distances. Of equally near rows, the first wins.
class Shortlist {
 public:
  /// Where each run of `rows_per_item` rows stands for one item, only the nearest of a run is kept.
  explicit Shortlist(size_t wanted, size_t rows_per_item = 1) : wanted_(wanted), rows_per_item_(rows_per_item) {}

  size_t wanted() const { return wanted_; }
  /// No farther row can enter.
  double limit() const { return nearest_.size() < wanted_ ? HUGE_VAL : nearest_.back().distance; }
  void offer(size_t row, double squared);
  const std::vector<Neighbour>& nearest() const { return nearest_; }

 private:
  size_t wanted_, rows_per_item_;
  std::vector<Neighbour> nearest_;
};

double squared_distance(const Rows& rows, size_t row, const Rows& others, size_t other);

/// Exact search among some rows. Floats are first compared as bytes, which is several times as fast. The rounding error
/// of every row is known, so the triangle inequality tells which few must be compared again as they are.
class RowIndex {
 public:
  /// The rows are numbered from `first`. Rows of floats must outlive the index.
  explicit RowIndex(const Rows& rows, size_t first = 0);

  /// Offers the rows to each query's list, with this rank's threads. The queries are of the rows' type.
  void search(const Rows& queries, std::span<Shortlist> lists) const;

 private:
  /// Floats as bytes, and how far that moved each row, in steps.
  struct Rounded {
    Buffer<uint8_t> bytes;
    std::vector<double> errors;
  };
  class Candidates;

  void choose_steps();
  Rounded rounded(const Rows& rows) const;

  Rows rows_;
  size_t first_;
  PackedRows packed_;
  std::vector<double> centre_;
  double step_ = 1;
  std::vector<double> errors_, largest_error_in_tile_;
};

/// The same search with no index, which pays for only a few queries.
void search_directly(const Rows& rows, size_t first, const Rows& queries, std::span<Shortlist> lists);

}  // namespace hfm
