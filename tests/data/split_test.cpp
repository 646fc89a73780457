#include "hfm/data/split.h"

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

SplitIndices split_source(const Source& source, const SplitSettings& settings, uint64_t seed, int fold = 0) {
  return split_items(classes_of(source).of_item, named_groups(source), settings, true, seed, fold);
}

TEST(Split, EvenAndOddAreCountedWithinEachClass) {
  LabelledRows rows;
  rows.labels = {"a", "b", "a", "b", "a", "b", "a", "a"};
  const SplitIndices parts = split_source(rows, {}, 1);
  EXPECT_THAT(parts.train, testing::ElementsAre(0, 1, 4, 5, 7));
  EXPECT_THAT(parts.test, testing::ElementsAre(2, 3, 6));
  EXPECT_THAT(first_of_each_class(classes_of(rows).of_item, 2), testing::ElementsAre(0, 1, 2, 3));
}

TEST(Split, SharesHoldEvenForSmallClasses) {
  LabelledRows rows;
  for (int index = 0; index < 400; ++index) rows.labels.push_back(std::to_string(index / 4));
  const SplitSettings settings{.kind = SplitKind::random, .test = 0.1, .validation = 0.1};
  const SplitIndices parts = split_source(rows, settings, 1);
  EXPECT_EQ(parts.test.size(), 40U);
  EXPECT_EQ(parts.validation.size(), 36U);
  EXPECT_NE(parts.test, split_source(rows, settings, 2).test);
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
      const SplitIndices parts = split_source(rows, settings, seed, fold);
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

TEST(Split, TrainsOnSoManyOfEachClassAndTestsTheRest) {
  LabelledRows rows;
  for (int index = 0; index < 42; ++index) rows.labels.emplace_back(index < 30 ? "a" : index < 40 ? "b" : "c");
  const SplitIndices parts = split_source(rows, {.train_per_class = 3}, 1);
  std::string trained;
  for (const size_t index : parts.train) trained += rows.labels[index];
  EXPECT_EQ(trained, "aaabbbcc");
  EXPECT_EQ(parts.test.size(), 34U);
  EXPECT_NE(parts.train, split_source(rows, {.train_per_class = 3}, 2).train);
}

TEST(Split, AGroupThatSpansClassesNeverTakesAllOfOne) {
  LabelledRows rows;
  rows.labels = {"a", "a", "a", "a", "b"};
  rows.groups = {"", "x", "", "", "x"};
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const SplitSettings settings{.kind = SplitKind(seed % 3), .folds = 2, .validation = 0.5};
    EXPECT_THAT(split_source(rows, settings, seed).train, testing::IsSupersetOf({1U, 4U}));
  }
}

TEST(Split, FoldsSpreadEachClassEvenly) {
  LabelledRows rows;
  for (int index = 0; index < 61; ++index) rows.labels.push_back(std::to_string(index / 6));
  const std::vector<int> classes = classes_of(rows).of_item, folds = assign_folds(classes, named_groups(rows), 3, 1);
  std::map<std::pair<int, int>, int> counts;
  for (size_t item = 0; item < 60; ++item) ++counts[{classes[item], folds[item]}];
  EXPECT_THAT(counts, testing::AllOf(testing::SizeIs(30), testing::Each(testing::Pair(testing::_, 2))));
  EXPECT_EQ(folds[60], -1);
}

TEST(HeldOut, LeavesEachClassSomeAndKeepsEqualImagesTogether) {
  // Class 0 has ten pairs of equal images, class 1 two that differ, and class 2 one.
  std::vector<Image> images;
  std::vector<int> classes;
  for (size_t index = 0; index < 23; ++index) {
    images.emplace_back(Shape{1, 1, 1}).pixels[0] = uint8_t(index < 20 ? index / 2 : index);
    classes.push_back(index < 20 ? 0 : index < 22 ? 1 : 2);
  }
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const std::vector<bool> held = choose_held_out(classes, group_images(images, classes), 0.2, seed);
    EXPECT_EQ(std::count(held.begin(), held.begin() + 20, true), 4);
    for (size_t index = 0; index < 20; index += 2) EXPECT_EQ(held[index], held[index + 1]);
    EXPECT_NE(held[20], held[21]);
    EXPECT_FALSE(held[22]);
  }
}

}  // namespace
}  // namespace hfm
