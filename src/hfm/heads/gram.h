#pragma once

#include <armadillo>

#include "hfm/heads/cholesky.h"
#include "hfm/kernels/products.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// The dot products of some rows with each other, divided among ranks. Those of bytes are exact.
class Gram {
 public:
  enum class Division {
    terms,   ///< Each rank has its own stretches of all the rows, and the matrix is the sum over the ranks.
    panels,  ///< Every rank has the whole rows, and makes only its own panels of the matrix.
  };

  /// Collective.
  Gram(Group group, size_t size, Division division);
  /// What a matrix of this size and its factor take.
  static double bytes(size_t size) { return 6.0 * double(size) * double(size + Panels<double>::kWidth); }

  /// Adds this rank's part of the products.
  void add(const Rows& rows);

  /// The sum of each row of the matrix that the first `size` rows make. Collective.
  arma::vec row_sums(size_t size) const;

  /// Solves (G − a bᵀ − b aᵀ + λI) X = right, for as many rows of G as `a` has; the two vectors centre the matrix.
  /// λ is `ridge` times the trace of the centred matrix. Where ranks divide the terms, `b` is a sum over them too.
  /// Collective; every rank gets the result.
  arma::fmat solve(const arma::vec& a, const arma::vec& b, double ridge, const arma::mat& right) const;

 private:
  bool holds(size_t panel) const { return !sums_.values[panel].empty(); }
  /// Gives each rank its own panels of the centred matrix, with `added` on the diagonal.
  void centre(const arma::vec& a, const arma::vec& b, double added, Panels<float>& matrix) const;

  Group group_;
  Division division_;
  Panels<double> sums_;
};

}  // namespace hfm
