#include "hfm/annd/scan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "hfm/kernels/neighbours.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr double kBeyondAll = 1e300;

template <class T>
std::string_view bytes_of_all(const std::vector<T>& items) {
  return as_bytes(items.data(), items.size() * sizeof(T));
}

/// Adds the integers at the front of `bytes` to `sums`, and takes them off.
void add_leading(std::string_view& bytes, std::span<int64_t> sums) {
  for (int64_t& sum : sums) {
    int64_t value = 0;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
    sum += value;
  }
}

/// Calls `work` for each query, on all threads.
template <class Work>
void for_each_query(size_t count, const Work& work) {
  constexpr size_t kAtOnce = 16;
  parallel_for(divide_up(count, kAtOnce), [&](size_t part) {
    for (size_t query = part * kAtOnce; query < std::min(count, (part + 1) * kAtOnce); ++query) work(query);
  });
}

}  // namespace

NeighbourScan::NeighbourScan(const Group& team, const PointShare& share, const ClassCounts& class_counts,
                             const std::vector<int64_t>& labels, const std::vector<int>& groups, size_t dimensions,
                             size_t neighbours, bool details)
    : team_(team),
      share_(share),
      class_counts_(class_counts),
      labels_(labels),
      groups_(groups),
      neighbours_(neighbours),
      details_(details),
      rows_{nullptr, share.space().element(), 0, dimensions} {}

size_t NeighbourScan::batch_size(size_t queries) const {
  constexpr size_t kUsualBytes = size_t{128} << 20;
  constexpr size_t kMostBytes = size_t{1} << 30;
  const size_t each = NeighbourList::bytes(class_counts_, neighbours_) + rows_.row_bytes();
  const size_t fitting = std::clamp(std::max(kUsualBytes / each, std::min(kMostBytes / each, 2 * Tile::kMostRows)),
                                    size_t{1}, size_t{8192});
  return divide_up(queries, divide_up(queries, fitting));
}

ScanTotals NeighbourScan::no_totals() const {
  const size_t classes = class_counts_.class_sizes().size();
  return {std::vector<int64_t>(std::min(neighbours_, RankSums::kMostCurveRanks)),
          std::vector<int64_t>(details_ && classes <= kMostConfusedClasses ? classes * classes : 0)};
}

void NeighbourScan::start(std::span<const size_t> places) {
  results_.clear();
  for (const size_t place : places) {
    if (share_.holds(place)) results_.push_back({.place = place, .squared_distance = HUGE_VAL});
  }
  while (lists_.size() < results_.size()) lists_.emplace_back(class_counts_, neighbours_);
  row_bytes_.resize(results_.size() * rows_.row_bytes());
  rows_.count = results_.size();
  rows_.data = row_bytes_.data();
  for_each_query(results_.size(), [&](size_t query) {
    share_.unpack(results_[query].place, &row_bytes_[query * rows_.row_bytes()]);
    lists_[query].start(size_t(labels_[results_[query].place]), share_.space().rounding(rows_.row(query)));
  });
}

/// They stay in the set, so the closed form holds as it is; they decide only where no other point is a node.
void NeighbourScan::put_own_group_last(size_t place, size_t first, std::span<const double> distances,
                                       double* out) const {
  const int group = groups_[place];
  for (size_t i = 0; i < distances.size(); ++i) out[i] = groups_[first + i] == group ? kBeyondAll : distances[i];
  if (place >= first && place < first + distances.size()) out[place - first] = distances[place - first];
}

void NeighbourScan::take(const Tile& tile, size_t first_place) {
  const size_t first = first_place + tile.columns.begin;
  const int64_t* labels = &labels_[first];
  std::array<double, Tile::kMostColumns> moved;
  for (size_t query = tile.rows.begin; query < tile.rows.end; ++query) {
    std::span<const double> distances(tile.row(query), tile.columns.size());
    if (!groups_.empty() && groups_[results_[query].place] >= 0) {
      put_own_group_last(results_[query].place, first, distances, moved.data());
      distances = {moved.data(), distances.size()};
    }
    lists_[std::min(query + 4, tile.rows.end - 1)].prefetch();
    lists_[query].offer(distances, labels);
    if (!details_) continue;
    QueryResult& result = results_[query];
    const int64_t own = labels_[result.place];
    const double least = least_to_others(distances, labels, own);
    if (least == HUGE_VAL || std::pair(least, first) > std::pair(result.squared_distance, result.nearest_other))
      continue;
    size_t column = 0;
    while (distances[column] != least || labels[column] == own) ++column;
    result.squared_distance = least;
    result.nearest_other = first + column;
  }
}

void NeighbourScan::finish(ScanTotals& totals) {
  std::vector agreement(size_t(thread_count()), totals.agreement);
  for_each_query(results_.size(), [&](size_t query) {
    results_[query].hardness = lists_[query].finish({agreement[size_t(thread_index())], totals.confusion});
  });
  for (const auto& part : agreement)
    std::ranges::transform(part, totals.agreement, totals.agreement.begin(), std::plus());
}

std::string NeighbourScan::scan(std::span<const size_t> places, const std::function<void(double)>& on_block) {
  team_.together([&] { start(places); });
  size_t seen = 0;
  share_.circulate([&](const PackedRows& block, size_t first_place) {
    for_each_tile(Product::squared_distance, rows_, block, [&](const Tile& tile) { take(tile, first_place); });
    seen += block.count();
    on_block(double(seen) / double(class_counts_.points()));
  });
  ScanTotals totals = no_totals();
  team_.together([&] { finish(totals); });
  team_.sum(totals.agreement);
  team_.sum(totals.confusion);
  std::string result(bytes_of_all(totals.agreement));
  result += bytes_of_all(totals.confusion);
  for (const std::string& part : team_.gather(std::string(bytes_of_all(results_)))) result += part;
  return result;
}

void NeighbourScan::add(const std::string& result, ScanTotals& totals) {
  std::string_view bytes = result;
  add_leading(bytes, totals.agreement);
  add_leading(bytes, totals.confusion);
  const size_t before = totals.queries.size();
  totals.queries.resize(before + bytes.size() / sizeof(QueryResult));
  std::memcpy(&totals.queries[before], bytes.data(), bytes.size());
}

}  // namespace hfm
