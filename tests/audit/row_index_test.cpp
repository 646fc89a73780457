#include "hfm/audit/row_index.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "hfm/base/random.h"

namespace hfm {
namespace {

constexpr size_t kLength = 37, kRows = 3000, kQueries = 40, kWanted = 7;

/// Compares a search in two blocks with sorting all distances.
template <class Number>
void expect_exact(Element element, const std::function<double(Random&, size_t row)>& draw) {
  Random random(1, "rows");
  std::vector<Number> values((kRows + kQueries) * kLength);
  for (size_t i = 0; i < values.size(); ++i) values[i] = Number(draw(random, i / kLength));
  const Rows all{values.data(), element, kRows + kQueries, kLength};
  const Rows queries = all.slice({kRows - 5, kRows + kQueries});
  std::vector<Shortlist> lists(queries.count, Shortlist(kWanted)), direct = lists;
  for (const Range block : {Range{0, 2500}, Range{2500, kRows}}) {
    RowIndex(all.slice(block), block.begin).search(queries, lists);
    search_directly(all.slice(block), block.begin, queries, direct);
  }
  for (size_t query = 0; query < queries.count; ++query) {
    std::vector<std::pair<double, size_t>> sorted;
    for (size_t row = 0; row < kRows; ++row) sorted.emplace_back(squared_distance(queries, query, all, row), row);
    std::ranges::sort(sorted);
    for (size_t rank = 0; rank < kWanted; ++rank) {
      ASSERT_EQ(lists[query].nearest().at(rank).item, sorted[rank].second) << query;
      ASSERT_EQ(direct[query].nearest().at(rank).item, sorted[rank].second) << query;
    }
  }
}

TEST(RowIndexIsa, RoundingToBytesLosesNoNeighbour) {
  expect_exact<float>(Element::float32, [](Random& random, size_t) { return random.normal(); });
  expect_exact<double>(Element::float64, [](Random& random, size_t) { return 1e9 + random.normal(); });
  expect_exact<float>(Element::float32, [](Random& random, size_t) { return std::exp(3 * random.normal()); });
}

TEST(RowIndexIsa, ClustersFinerThanAByteAndFarQueriesAreExact) {
  expect_exact<float>(Element::float32,
                      [](Random& random, size_t row) { return (row % 50 == 0 ? 100 : 0) + 1e-3 * random.normal(); });
  expect_exact<float>(Element::float32,
                      [](Random& random, size_t row) { return (row > kRows ? 50 : 1) * random.normal(); });
  expect_exact<float>(Element::float32, [](Random& random, size_t) { return 1e25 * random.normal(); });
}

TEST(RowIndexIsa, TheFirstOfEquallyNearRowsWins) {
  expect_exact<uint8_t>(Element::uint8, [](Random& random, size_t) { return 255.0 * double(random.below(2)); });
  expect_exact<float>(Element::float32, [](Random&, size_t) { return 3; });
}

TEST(Shortlist, KeepsTheNearestRowOfEachItem) {
  Shortlist list(2, 10);
  for (const auto& [row, squared] : {Neighbour{3, 5}, {7, 2}, {8, 3}, {25, 9}, {12, 4}}) list.offer(row, squared);
  ASSERT_EQ(list.nearest().size(), 2);
  EXPECT_EQ(list.nearest()[0].item, 7);
  EXPECT_EQ(list.nearest()[1].item, 12);
}

}  // namespace
}  // namespace hfm
