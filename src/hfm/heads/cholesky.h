#pragma once

#include <armadillo>
#include <functional>
#include <variant>

namespace hfm {

/// The factor R of a symmetric matrix RᵀR, from LAPACK.
class Cholesky {
 public:
  /// Takes over the upper triangle of a matrix, and refuses one that is not positive definite.
  explicit Cholesky(arma::fmat matrix);
  /// Both give the upper triangle of the matrix. Floats are twice as fast, so doubles are asked for only where floats
  /// prove too coarse. Refuses a matrix that is not positive definite even then.
  Cholesky(const std::function<arma::fmat()>& in_floats, const std::function<arma::mat()>& in_doubles);

  /// Turns each column b into the solution of RᵀR x = b, with this rank's threads.
  void solve(arma::fmat& columns) const;
  /// R⁻ᵀ, which is lower triangular. The products of its columns are the entries of the matrix's inverse.
  arma::fmat inverse_factor() &&;

 private:
  std::variant<arma::fmat, arma::mat> factor_;
};

}  // namespace hfm
