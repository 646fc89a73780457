#include "hfm/heads/gram.h"

#include <algorithm>

#include "hfm/kernels/exponentials.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Hands over this rank's tiles on and below the diagonal, with the row and column from which their ranges count.
/// Panels of columns are dealt to the ranks.
template <class Handle>
void for_each_lower_tile(const Context& context, Product product, const Rows& rows, Handle handle) {
  constexpr size_t kWidth = 3 * Tile::kMostColumns, kHeight = Tile::kMostRows / 2;
  const size_t panels = divide_up(rows.count, kWidth), ranks = size_t(context.group.size());
  Progress progress(context, "comparing the views", panels);
  for (auto panel = size_t(context.group.rank()); panel < panels; panel += ranks) {
    const size_t left = panel * kWidth;
    const PackedRows columns(rows.slice({left, std::min(left + kWidth, rows.count)}));
    parallel_for(divide_up(rows.count - left, kHeight), [&](size_t band) {
      const size_t top = left + band * kHeight;
      for_each_tile(product, rows.slice({top, std::min(top + kHeight, rows.count)}), columns,
                    [&](const Tile& tile) { handle(tile, top, left); });
    });
    progress.advance(std::min(ranks, panels - panel));
  }
}

template <class Number>
arma::Mat<Number> centred_matrix(const arma::mat& gram, const arma::vec& a, const arma::vec& b, double added) {
  arma::Mat<Number> matrix(a.n_elem, a.n_elem, arma::fill::none);
  parallel_for(a.n_elem, [&](size_t j) {
    const double* const products = gram.colptr(j);
    Number* const out = matrix.colptr(j);
    for (size_t i = 0; i < j; ++i) out[i] = Number(products[i] - a[i] * b[j] - b[i] * a[j]);
    out[j] = Number(products[j] - 2 * a[j] * b[j] + added);
  });
  return matrix;
}

}  // namespace

void add_gram(const Rows& rows, arma::mat& sums, const Group& group) {
  const auto add = [&](const Tile& tile, size_t top, size_t left) {
    for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      double* const out = sums.colptr(top + row) + left + tile.columns.begin;
      std::transform(out, out + tile.columns.size(), tile.row(row), out, std::plus());
    }
  };
  if (group.size() > 1) return for_each_lower_tile({.group = group}, Product::dot, rows, add);
  for_each_tile(
      Product::dot, rows, PackedRows(rows), [&](const Tile& tile) { add(tile, 0, 0); }, Coverage::lower);
}

arma::fmat gaussian_gram(const Context& context, const Rows& rows, double rate) {
  arma::fmat kernel;
  context.group.together([&] {
    kernel.zeros(rows.count, rows.count);
    for_each_lower_tile(context, Product::squared_distance, rows, [&](const Tile& tile, size_t top, size_t left) {
      for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
        exponentials({tile.row(row), tile.columns.size()}, rate, kernel.colptr(top + row) + left + tile.columns.begin);
      }
    });
  });
  context.group.sum_on(0, std::span(kernel.memptr(), kernel.n_elem));
  return context.group.is_root() ? std::move(kernel) : arma::fmat();
}

Cholesky factor_centred(const arma::mat& gram, const arma::vec& a, const arma::vec& b, double ridge) {
  const double trace = arma::accu(arma::vec(gram.diag()).head(a.n_elem)) - 2 * arma::dot(a, b);
  const double added = trace > 0 ? ridge * trace : 1;
  return {[&] { return centred_matrix<float>(gram, a, b, added); },
          [&] { return centred_matrix<double>(gram, a, b, added); }};
}

}  // namespace hfm
