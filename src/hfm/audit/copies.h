#pragma once

// Equal items and near copies, by the rule of data/near_copies.h.

#include <functional>
#include <vector>

#include "hfm/audit/row_index.h"
#include "hfm/audit/stages.h"
#include "hfm/data/groups.h"

namespace hfm {

struct Copy {
  size_t item = 0, other = 0;
  double distance = 0;
  size_t group = 0;  ///< From 1. Copies of one picture share it.
};

/// Links that connect each set of copies among some rows.
struct CopyLinks {
  std::vector<Copy> links;
  std::function<double(size_t, size_t)> distance;  ///< Between any two rows of a set, while the rows live.
};

/// A little more than JPEG's worst does to a thumbnail. Splits keep a wider circle together, where erring is harmless.
constexpr double kCopyReach = 0.12;

/// Links each of the rows `among` to the first that equals it, and returns those first ones.
std::vector<size_t> link_equal_rows(const Rows& rows, std::span<const size_t> among, std::vector<Copy>& links);
/// The sets that links and, if given, equal group names make.
Groups copy_groups(std::span<const Copy> links, size_t rows, std::span<const std::string> names = {});

/// The nearest other rows of each row, with their distances. Where there are too few, a list ends in infinite ones.
struct NeighbourGraph {
  static constexpr size_t kDegree = 16;
  std::vector<Neighbour> all;

  std::span<const Neighbour> of(size_t row) const;
};
/// Collective.
NeighbourGraph neighbour_graph(Stages& stages, const Rows& rows);
/// Equal rows, and where there are many features those that lie far closer together than neighbours usually do.
CopyLinks vector_copies(const Rows& rows, const NeighbourGraph& graph);

struct CopyLists {
  std::vector<Copy> duplicates, leaks;
};
/// The pairs within the rows below `own`, and from those to the later rows. A small set gives all of its pairs, and in
/// a large one each member is paired with the first.
CopyLists list_copies(const CopyLinks& found, size_t rows, size_t own);

}  // namespace hfm
