#include "hfm/heads/kernel_map.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hfm/heads/condensed.h"
#include "hfm/kernels/exponentials.h"

namespace hfm {

Features KernelMap::operator()(const Features& features) const {
  const double rate = -std::pow(scale_of(features.encoding), 2) / width_;
  Features out({1, 1, int(size())}, Encoding::real, features.rows);
  for_each_tile(Product::squared_distance, rows_of(features), centres_, [&](const Tile& tile) {
    for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      exponentials({tile.row(row), tile.columns.size()}, rate, out.real_row(row) + tile.columns.begin);
    }
  });
  return out;
}

Examples KernelMap::operator()(const Examples& examples) const {
  Examples mapped = examples;
  mapped.shape = {1, 1, int(size())};
  mapped.encoding = Encoding::real;
  mapped.read = [this, read = examples.read](std::span<const size_t> indices) { return (*this)(read(indices)); };
  return mapped;
}

Features choose_centres(const Context& context, Centres kind, const Examples& examples, size_t count) {
  // Clustering costs the square of a class's views, and a few views for each centre are enough.
  constexpr size_t kViewsForCentre = 6;
  if (count == 0) return {examples.shape, examples.encoding, 0};
  if (kind == Centres::sample || count < size_t(examples.classes)) {
    return template_units(context, examples, count).features;
  }
  return condensed_units(context, examples.subset(examples.balanced(kViewsForCentre * count)), count).features;
}

double mean_squared_distance(const Context& context, const Examples& examples) {
  constexpr size_t kSample = 400;
  const Features rows = examples.gather(context, examples.balanced(kSample));
  if (rows.rows < 2) return 1;
  std::vector<double> distances(rows.rows * rows.rows);
  product_matrix(Product::squared_distance, rows_of(rows), PackedRows(rows_of(rows)), distances.data());
  const double sum = std::accumulate(distances.begin(), distances.end(), 0.0) * std::pow(scale_of(rows.encoding), 2);
  return sum > 0 ? sum / double(rows.rows * (rows.rows - 1)) : 1;
}

}  // namespace hfm
