#include "hfm/heads/condensed.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <tuple>

#include "hfm/kernels/products.h"
#include "hfm/learn/normalized_cut.h"
#include "hfm/parallel/distribute.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The splits of one class, largest cluster first. Each cluster is a run of `order`.
struct SplitTree {
  std::vector<size_t> order;
  std::vector<size_t> sizes;   ///< Of the cluster that each split divides.
  std::vector<size_t> places;  ///< Where in `order` it does so.
};

SplitTree split_class(const Features& members, size_t most_splits) {
  const size_t count = members.rows;
  SplitTree tree{.order = std::vector<size_t>(count)};
  std::iota(tree.order.begin(), tree.order.end(), 0);
  if (count < 2 || most_splits == 0) return tree;
  Buffer<float> distances(count * count);
  product_matrix(Product::squared_distance, rows_of(members), PackedRows(rows_of(members)), distances.data(),
                 Coverage::lower);
  for (float& distance : distances) distance = std::sqrt(distance);

  std::priority_queue<std::pair<size_t, size_t>> clusters;
  clusters.emplace(count, 0);
  while (!clusters.empty() && tree.sizes.size() < most_splits) {
    const auto [size, begin] = clusters.top();
    clusters.pop();
    const size_t first = normalized_cut(distances.data(), count, std::span(tree.order).subspan(begin, size));
    if (first == 0) continue;
    tree.sizes.push_back(size);
    tree.places.push_back(begin + first);
    clusters.emplace(first, begin);
    clusters.emplace(size - first, begin + first);
  }
  return tree;
}

/// How many of the first `splits`, over all classes, fall to each. Equal sizes take turns.
std::vector<size_t> splits_of_classes(const std::vector<std::vector<size_t>>& sizes, size_t splits) {
  std::vector<std::tuple<int64_t, size_t, size_t>> queue;
  for (size_t label = 0; label < sizes.size(); ++label) {
    for (size_t step = 0; step < sizes[label].size(); ++step) {
      queue.emplace_back(-int64_t(sizes[label][step]), step, label);
    }
  }
  std::ranges::sort(queue);
  std::vector<size_t> counts(sizes.size());
  for (size_t i = 0; i < std::min(splits, queue.size()); ++i) ++counts[std::get<2>(queue[i])];
  return counts;
}

template <class Cell, class Sum>
void write_mean(const Features& members, std::span<const size_t> rows, uint8_t* out) {
  std::vector<Sum> sums(members.shape.cells());
  for (const size_t row : rows) {
    std::transform(sums.begin(), sums.end(), reinterpret_cast<const Cell*>(members.row(row)), sums.begin(),
                   std::plus());
  }
  const auto count = Sum(rows.size());
  const Sum rounding = std::is_integral_v<Cell> ? count / 2 : 0;  // Sums of bytes are exact in a float at this size.
  std::ranges::transform(sums, reinterpret_cast<Cell*>(out), [=](Sum sum) { return Cell((sum + rounding) / count); });
}

Features cluster_means(const Features& members, const SplitTree& tree, size_t splits) {
  std::vector<size_t> bounds(tree.places.begin(), tree.places.begin() + std::ptrdiff_t(splits));
  bounds.insert(bounds.end(), {0, members.rows});
  std::ranges::sort(bounds);
  Features means(members.shape, members.encoding, members.rows == 0 ? 0 : splits + 1);
  const auto write = members.encoding == Encoding::real ? write_mean<float, double> : write_mean<uint8_t, float>;
  for (size_t unit = 0; unit < means.rows; ++unit) {
    write(members, std::span(tree.order).subspan(bounds[unit], bounds[unit + 1] - bounds[unit]), means.row(unit));
  }
  return means;
}

}  // namespace

Units condensed_units(const Context& context, const Examples& examples, size_t count) {
  std::vector<std::vector<size_t>> members = examples.by_class();
  size_t largest = 0, present = 0;
  for (std::vector<size_t>& each : members) {
    each.resize(std::min(each.size(), kMostClusteredInClass));
    largest = std::max(largest, each.size());
    present += each.empty() ? 0 : 1;
  }
  context.group.together([&] {
    const auto busy = double(std::min(size_t(thread_count()), present)), bytes = double(examples.row_bytes());
    require_memory(busy * double(largest) * (8.0 * double(largest) + 2 * bytes) +
                       3 * bytes * double(std::min(count, examples.size())),
                   "condensing the views", "lower views.count, head.units or `threads`");
  });
  const size_t splits = count - std::min(count, present);
  std::vector<SplitTree> trees(members.size());
  const auto sizes = distribute(context.group, members.size(), [&](size_t label) {
    trees[label] = split_class(examples.read(members[label]), splits);
    return trees[label].sizes;
  });
  const std::vector<size_t> counts = splits_of_classes(sizes, splits);
  const auto means = distribute(context.group, members.size(), [&](size_t label) {
    return cluster_means(examples.read(members[label]), trees[label], counts[label]);
  });

  Units units{Features(examples.shape, examples.encoding, 0), {}};
  for (size_t label = 0; label < means.size(); ++label) {
    units.features.append(means[label]);
    units.labels.resize(units.features.rows, int(label));
  }
  return units;
}

}  // namespace hfm
