#include "heads/gram.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "parallel/threads.h"

namespace hfm {

void Gram::add(const Rows& rows, Range band) {
  const auto add_tiles = [&](Range columns, Coverage coverage) {
    if (band.size() == 0 || columns.size() == 0) return;
    const auto add_tile = [&](const Tile& tile) {
      const size_t first = columns.begin + tile.columns.begin;
      for (size_t place = tile.rows.begin; place < tile.rows.end; ++place) {
        const size_t index = band.begin + place;
        if (first > index) continue;
        double* sums = values_.data() + start(index) + first;
        std::transform(sums, sums + std::min(tile.columns.size(), index + 1 - first), tile.row(place), sums,
                       std::plus());
      }
    };
    for_each_tile(Product::dot, rows.slice(band), PackedRows(rows.slice(columns)), add_tile, coverage);
  };
  add_tiles({0, band.begin}, Coverage::all);
  add_tiles(band, Coverage::lower);
}

Range Gram::band_of(const Group& group) const {
  const auto edge = [&](int rank) { return size_t(double(size_) * std::sqrt(double(rank) / group.size())); };
  return {edge(group.rank()), edge(group.rank() + 1)};
}

void Gram::collect(const Group& group) {
  group.sum(std::span(values_));
  if (!group.is_root()) std::ranges::fill(values_, 0);
}

arma::fmat Gram::solve(const arma::vec& a, const arma::vec& b, double ridge, const arma::mat& right) const {
  constexpr int kTries = 8;
  const size_t size = a.n_elem;
  double trace = 0;
  for (size_t i = 0; i < size; ++i) trace += row(i)[i] - 2 * a[i] * b[i];
  double added = trace > 0 ? ridge * trace : 1;
  // LAPACK is called on one triangle in place, where Armadillo would copy the matrix, and fill and compare its halves.
  arma::fmat matrix(size, size, arma::fill::none), solution = arma::conv_to<arma::fmat>::from(right);
  char upper = 'U';
  auto order = arma::blas_int(size), columns = arma::blas_int(solution.n_cols);
  for (int attempt = 0; attempt < kTries; ++attempt, added *= 10) {
    parallel_for(size, [&](size_t i) {
      const double *products = row(i), *a_values = a.memptr(), *b_values = b.memptr();
      float* column = matrix.colptr(i);
      for (size_t j = 0; j <= i; ++j) column[j] = float(products[j] - a[i] * b_values[j] - b[i] * a_values[j]);
      column[i] += float(added);
    });
    arma::blas_int status = 0;
    arma::lapack::posv(&upper, &order, &columns, matrix.memptr(), &order, solution.memptr(), &order, &status);
    // A ridge below the rounding of floats can leave the matrix indefinite.
    if (status == 0) return solution;
  }
  refuse("the head's equations have no solution; raise head.ridge");
}

}  // namespace hfm
