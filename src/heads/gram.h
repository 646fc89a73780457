#pragma once

#include <armadillo>
#include <vector>

#include "kernels/products.h"
#include "parallel/group.h"

namespace hfm {

/// The dot products of some rows with each other, kept as a lower triangle. Those of bytes are exact.
class Gram {
 public:
  explicit Gram(size_t size) : size_(size), values_(start(size)) {}
  /// What a matrix of this size and its factor take.
  static double bytes(size_t size) { return 8.0 * double(size) * double(size); }

  /// Adds the products of the rows in `band` with those up to themselves.
  void add(const Rows& rows, Range band);
  /// The band that gives a rank an equal share of the triangle.
  Range band_of(const Group& group) const;
  /// Moves every rank's sums to rank 0. Collective.
  void collect(const Group& group);

  /// The products with the rows up to `index`.
  const double* row(size_t index) const { return values_.data() + start(index); }

  /// Solves (G − a bᵀ − b aᵀ + λI) X = right, for as many rows of G as `a` has; the two vectors centre the matrix.
  /// λ is `ridge` times the trace of the centred matrix.
  arma::fmat solve(const arma::vec& a, const arma::vec& b, double ridge, const arma::mat& right) const;

 private:
  static size_t start(size_t row) { return row * (row + 1) / 2; }

  size_t size_;
  std::vector<double> values_;
};

}  // namespace hfm
