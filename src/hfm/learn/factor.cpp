#include "hfm/learn/factor.h"

#include <cmath>

#include "hfm/learn/sparseness.h"

namespace hfm {
namespace {

constexpr int kMostHalvings = 40;

float norm_of(const arma::fmat& factor, size_t column) {
  const float* values = factor.colptr(column);
  float squares = 0;
#pragma omp simd reduction(+ : squares) simdlen(16)
  for (size_t i = 0; i < factor.n_rows; ++i) squares += values[i] * values[i];
  return std::sqrt(squares);
}

}  // namespace

void Factor::start(size_t rows, size_t components, Random& random) {
  values.set_size(rows, components);
  values.imbue([&] { return float(std::abs(random.normal())); });
  for (size_t column = 0; column < components; ++column) values.col(column) /= norm_of(values, column);
  if (sparse) project(values);
}

void Factor::project(arma::fmat& matrix) const {
  for (size_t column = 0; column < matrix.n_cols; ++column) {
    project_to_sparseness({matrix.colptr(column), matrix.n_rows}, unit_norm ? 1 : norm_of(matrix, column), sparseness);
  }
}

void Factor::descend(const arma::fmat& gradient, const arma::fmat& gram) {
  for (int halvings = 0; halvings < kMostHalvings; ++halvings, step /= 2) {
    arma::fmat next = values - float(step) * gradient;
    project(next);
    // The change in the error is found directly, since the difference of two errors would drown in rounding.
    const arma::fmat change = next - values;
    if (arma::dot(change, arma::fmat(2 * gradient + change * gram)) <= 0) {
      values = std::move(next);
      step *= 1.2;
      return;
    }
    if (arma::abs(change).max() < 1e-5F * values.max()) return;
  }
}

}  // namespace hfm
