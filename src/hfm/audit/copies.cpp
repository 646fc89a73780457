#include "hfm/audit/copies.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "hfm/data/groups.h"
#include "hfm/data/near_copies.h"
#include "hfm/parallel/threads.h"

namespace hfm {

std::vector<size_t> link_equal_rows(const Rows& rows, std::span<const size_t> among, std::vector<Copy>& links) {
  std::unordered_map<std::string_view, size_t> first_equal;
  std::vector<size_t> distinct;
  for (const size_t row : among) {
    const auto [first, is_new] = first_equal.try_emplace(as_bytes(rows.row(row), rows.row_bytes()), row);
    if (is_new) {
      distinct.push_back(row);
    } else {
      links.push_back({first->second, row});
    }
  }
  return distinct;
}

std::span<const Neighbour> NeighbourGraph::of(size_t row) const {
  const auto list = std::span(all).subspan(row * kDegree, kDegree);
  return {list.begin(), std::ranges::find(list, HUGE_VAL, &Neighbour::distance)};
}

NeighbourGraph neighbour_graph(Stages& stages, const Rows& rows) {
  constexpr size_t kDegree = NeighbourGraph::kDegree;
  std::optional<RowIndex> index;
  return {stages.run<Neighbour>("finding neighbours", rows.count, queries_in_piece(rows.count), [&](Range range) {
    if (!index) index.emplace(rows);
    std::vector<Shortlist> lists(range.size(), Shortlist(kDegree + 1));
    index->search(rows.slice(range), lists);
    std::vector<Neighbour> found;
    for (size_t place = 0; place < lists.size(); ++place) {
      for (const auto& [row, squared] : lists[place].nearest()) {
        if (row != range.begin + place) found.push_back({row, std::sqrt(squared)});
      }
      found.resize((place + 1) * kDegree);
    }
    return found;
  })};
}

CopyLinks vector_copies(const Rows& rows, const NeighbourGraph& graph) {
  // In few dimensions, chance alone brings some points close together.
  constexpr size_t kLeastFeatures = 32;
  constexpr double kShareOfUsual = 0.3;
  CopyLinks found{
      .distance = [rows](size_t one, size_t other) { return std::sqrt(squared_distance(rows, one, rows, other)); }};
  link_equal_rows(rows, indices_in({0, rows.count}), found.links);
  if (rows.length < kLeastFeatures || rows.count < 2) return found;
  std::vector<double> usual;
  for (size_t row = 0; row < rows.count; ++row) usual.push_back(graph.of(row)[graph.of(row).size() / 4].distance);
  std::ranges::sort(usual);
  const double reach = kShareOfUsual * usual[usual.size() / 2];
  for (size_t row = 0; reach > 0 && row < rows.count; ++row) {
    std::vector<double> distances;
    for (const Neighbour& each : graph.of(row)) distances.push_back(each.distance / reach * kCopyReach);
    for (const Neighbour& each : graph.of(row).first(copies_among(distances, kCopyReach))) {
      found.links.push_back({row, each.item, each.distance});
    }
  }
  return found;
}

Groups copy_groups(std::span<const Copy> links, size_t rows, std::span<const std::string> names) {
  std::vector<std::pair<size_t, size_t>> pairs;
  for (const Copy& link : links) pairs.emplace_back(link.item, link.other);
  return linked_groups(rows, pairs, names);
}

CopyLists list_copies(const CopyLinks& found, size_t rows, size_t own) {
  constexpr size_t kSmallSet = 12;
  CopyLists lists;
  size_t number = 0;
  for (const std::vector<size_t>& set : copy_groups(found.links, rows).members()) {
    if (set.size() < 2 || set[0] >= own) continue;
    ++number;
    const auto ours = size_t(std::ranges::lower_bound(set, own) - set.begin());
    const bool small = set.size() <= kSmallSet;
    for (size_t one = 0; one < ours; ++one) {
      const bool with_all = small || one == 0;
      const size_t end = with_all ? set.size() : std::min(ours + 1, set.size());
      for (size_t other = with_all ? one + 1 : ours; other < end; ++other) {
        (other < ours ? lists.duplicates : lists.leaks).push_back({set[one], set[other], 0, number});
      }
    }
  }
  std::map<std::pair<size_t, size_t>, double> linked;
  for (const Copy& link : found.links) {
    double& least = linked.try_emplace(std::minmax(link.item, link.other), link.distance).first->second;
    least = std::min(least, link.distance);
  }
  for (std::vector<Copy>* list : {&lists.duplicates, &lists.leaks}) {
    parallel_for(list->size(), [&](size_t place) {
      Copy& pair = (*list)[place];
      const auto known = linked.find({pair.item, pair.other});
      pair.distance = known != linked.end() ? known->second : found.distance(pair.item, pair.other);
    });
  }
  return lists;
}

}  // namespace hfm
