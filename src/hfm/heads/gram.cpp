#include "hfm/heads/gram.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "hfm/base/error.h"
#include "hfm/parallel/threads.h"

namespace hfm {

constexpr size_t kPanelWidth = Panels<double>::kWidth;
static_assert(kPanelWidth % Tile::kMostColumns == 0, "a tile lies in one panel");

Gram::Gram(Group group, size_t size, Division division) : group_(std::move(group)), division_(division), sums_(size) {
  group_.together([&] {
    parallel_for(sums_.count(), [&](size_t panel) {
      if (division == Division::panels && owner_of_panel(group_, panel) != group_.rank()) return;
      sums_.allocate(panel);
      std::ranges::fill(sums_.values[panel], 0);
    });
  });
}

void Gram::add(const Rows& rows) {
  // The rows from the first of `columns` on, with those.
  const auto add_tiles = [&](Range columns, Coverage coverage) {
    const auto add_tile = [&](const Tile& tile) {
      const size_t first = columns.begin + tile.columns.begin;
      for (size_t place = std::max(tile.rows.begin, tile.columns.begin); place < tile.rows.end; ++place) {
        double* sums = sums_.row(first / kPanelWidth, columns.begin + place) + first % kPanelWidth;
        std::transform(sums, sums + tile.columns.size(), tile.row(place), sums, std::plus());
      }
    };
    for_each_tile(Product::dot, rows.slice({columns.begin, rows.count}), PackedRows(rows.slice(columns)), add_tile,
                  coverage);
  };
  if (division_ == Division::terms || group_.size() == 1) return add_tiles({0, rows.count}, Coverage::lower);
  for (size_t panel = 0; panel < sums_.count(); ++panel) {
    if (holds(panel)) add_tiles(sums_.columns(panel), Coverage::all);
  }
}

arma::vec Gram::row_sums(size_t size) const {
  arma::vec totals(size, arma::fill::zeros);
  for (size_t panel = 0; panel < sums_.count(); ++panel) {
    const Range columns = sums_.columns(panel);
    for (size_t i = columns.begin; holds(panel) && i < size; ++i) {
      const double* products = sums_.row(panel, i);
      const size_t count = std::min(columns.end, i) - columns.begin;
      totals[i] += std::accumulate(products, products + count + (i < columns.end ? 1 : 0), 0.0);
      for (size_t j = 0; j < count; ++j) totals[columns.begin + j] += products[j];
    }
  }
  group_.sum(std::span(totals.memptr(), size));
  return totals;
}

void Gram::centre(const arma::vec& a, const arma::vec& b, double added, Panels<float>& matrix) const {
  // Floats could not hold the plain products finely enough, so each rank centres its terms before they are summed.
  parallel_for(matrix.count(), [&](size_t panel) {
    const Range columns = matrix.columns(panel);
    const double *a_values = a.memptr() + columns.begin, *b_values = b.memptr() + columns.begin;
    const bool own = owner_of_panel(group_, panel) == group_.rank();
    for (size_t i = columns.begin; holds(panel) && i < matrix.size; ++i) {
      const double* products = sums_.row(panel, i);
      float* out = matrix.row(panel, i);
      for (size_t j = 0; j < columns.size(); ++j) out[j] = float(products[j] - a[i] * b_values[j] - b[i] * a_values[j]);
      if (own && i < columns.end) out[i - columns.begin] += float(added);
    }
  });
  for (size_t panel = 0; division_ == Division::terms && panel < matrix.count(); ++panel) {
    group_.sum_on(owner_of_panel(group_, panel), std::span(matrix.values[panel]));
  }
}

arma::fmat Gram::solve(const arma::vec& a, const arma::vec& b, double ridge, const arma::mat& right) const {
  constexpr int kTries = 8;
  Panels<float> matrix(a.n_elem);
  arma::fmat solution;
  group_.together([&] {
    for (size_t panel = 0; panel < matrix.count(); ++panel) matrix.allocate(panel);
    solution = arma::conv_to<arma::fmat>::from(right);
  });
  double trace = 0;
  for (size_t i = 0; i < matrix.size; ++i) {
    if (holds(i / kPanelWidth)) trace += sums_.row(i / kPanelWidth, i)[i % kPanelWidth] - 2 * a[i] * b[i];
  }
  group_.sum(std::span(&trace, 1));
  // A ridge below the rounding of floats can leave the matrix indefinite.
  double added = trace > 0 ? ridge * trace : 1;
  for (int attempt = 0; attempt < kTries; ++attempt, added *= 10) {
    centre(a, b, added, matrix);
    if (!factorize(group_, matrix)) continue;
    substitute(group_, matrix, solution);
    return solution;
  }
  refuse("the head's equations have no solution; raise head.ridge");
}

}  // namespace hfm
