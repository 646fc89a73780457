#include "hfm/sweep/split.h"

#include <map>
#include <set>

#include "hfm/base/random.h"
#include "support/testing.h"

namespace hfm {
namespace {

class LabelledRows : public Source {
 public:
  std::vector<std::string> labels, groups;

  std::string name() const override { return "rows"; }
  size_t size() const override { return labels.size(); }
  std::string id(size_t index) const override { return std::to_string(index); }
  std::string label(size_t index) const override { return labels[index]; }
  std::string group(size_t index) const override { return groups.empty() ? "" : groups[index]; }
  std::string fingerprint() const override { return ""; }
  std::vector<Unreadable> read(std::span<const size_t> /*indices*/, const InputSettings& /*input*/,
                               const Visitor& /*visit*/) const override {
    return {};
  }
};

TEST(Split, EvenAndOddAreCountedWithinEachClass) {
  LabelledRows rows;
  rows.labels = {"a", "b", "a", "b", "a", "b", "a", "a"};
  const SplitIndices parts = split_source(rows, {.per_class = 4}, true, 1, 0);
  EXPECT_THAT(parts.train, testing::ElementsAre(0, 1, 4, 5));
  EXPECT_THAT(parts.test, testing::ElementsAre(2, 3, 6));
}

TEST(Split, SharesHoldEvenForSmallClasses) {
  LabelledRows rows;
  for (int index = 0; index < 400; ++index) rows.labels.push_back(std::to_string(index / 4));
  const SplitSettings settings{.kind = SplitKind::random, .test = 0.1, .validation = 0.1};
  const SplitIndices parts = split_source(rows, settings, true, 1, 0);
  EXPECT_EQ(parts.test.size(), 40U);
  EXPECT_EQ(parts.validation.size(), 36U);
  EXPECT_NE(parts.test, split_source(rows, settings, true, 2, 0).test);
}

TEST(Split, PartsNeverShareAnImageOrAGroupAndFoldsTestEachOnce) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed, "test");
    LabelledRows rows;
    for (int index = 0; index < 200; ++index) {
      rows.labels.push_back(std::to_string(random.below(4)));
      rows.groups.push_back(random.below(2) == 0 ? "" : std::to_string(random.below(30)));
    }
    const SplitSettings settings{.kind = SplitKind(seed % 3), .folds = 3, .validation = 0.25};
    std::multiset<size_t> tested;
    for (int fold = 0; fold < settings.folds; ++fold) {
      const SplitIndices parts = split_source(rows, settings, true, seed, fold);
      std::map<std::string, const std::vector<size_t>*> part_of;
      std::set<size_t> seen;
      for (const std::vector<size_t>* part : {&parts.train, &parts.validation, &parts.test}) {
        EXPECT_FALSE(part->empty());
        for (const size_t index : *part) {
          EXPECT_TRUE(seen.insert(index).second);
          EXPECT_TRUE(rows.groups[index].empty() ||
                      part_of.try_emplace(rows.groups[index], part).first->second == part);
        }
      }
      EXPECT_EQ(seen.size(), rows.size());
      tested.insert(parts.test.begin(), parts.test.end());
    }
    for (size_t index = 0; settings.kind == SplitKind::folds && index < rows.size(); ++index)
      EXPECT_EQ(tested.count(index), 1U);
  }
}

}  // namespace
}  // namespace hfm
