#include "hfm/data/name_matcher.h"

#include "support/testing.h"

namespace hfm {
namespace {

using Names = std::vector<std::string>;
using testing::ElementsAre;

NameJoin join(const Names& names, const Names& ids, std::string_view folder = "") {
  return NameMatcher(
             ids.size(), [&](size_t item) { return ids[item]; }, folder)
      .join(names);
}

TEST(NameMatcher, FindsAnIdHoweverItIsSpelled) {
  const Names ids{"a/00007.png", "a/cat.17.jpg", "b/caf\xc3\xa9.tif"};
  for (const char* name : {"a/00007.png", "./a//00007.png", "C:\\set\\a\\00007.png", "00007.png", "00007",
                           "a/00007.jpg", "A/00007.PNG", "7", "7.0", "../a/7.png"}) {
    EXPECT_THAT(join({name}, ids).item_of_name, ElementsAre(0)) << name;
  }
  EXPECT_THAT(join({"cat.17", "cafe\xcc\x81"}, ids).item_of_name, ElementsAre(1, 2));
  for (const char* name : {"b/00007.png", "70", "cat", "cat.18", "a", "", "/"}) {
    EXPECT_THAT(join({name}, ids).item_of_name, ElementsAre(kNoItem)) << name;
  }
}

TEST(NameMatcher, ABetterMatchBeatsAWorseOne) {
  EXPECT_THAT(join({"7.png", "07.png", "7.jpg"}, {"07.png", "7.jpg", "7.png"}).item_of_name, ElementsAre(2, 0, 1));
  EXPECT_THAT(join({"x/b/1.png", "1.png"}, {"1.png", "b/1.png"}).item_of_name, ElementsAre(1, 0));
  const NameJoin found = join({"1.jpg", "1.png", "1.png", "02"}, {"1.png", "2.png"});
  EXPECT_THAT(found.item_of_name, ElementsAre(kNoItem, 0, 0, 1));
  EXPECT_EQ(found.items_named, 2);
  EXPECT_EQ(found.conflict, "");
  EXPECT_EQ(found.loosest, "'02' is 2.png");
}

TEST(NameMatcher, NamesWhatHasTwoReadings) {
  EXPECT_EQ(join({"1.png"}, {"a/1.png", "b/1.png"}).conflict, "'1.png' could be a/1.png or b/1.png");
  EXPECT_EQ(join({"a/1.png", "b/1.png"}, {"1.png"}).conflict, "both 'a/1.png' and 'b/1.png' could be 1.png");
}

TEST(NameMatcher, TheSourcesFolderDecidesBetweenParts) {
  const NameJoin found = join({"train/1.png", "train/2.png", "test/1.png"}, {"1.png", "2.png"}, "data/test/");
  EXPECT_THAT(found.item_of_name, ElementsAre(kNoItem, kNoItem, 0));
  EXPECT_EQ(found.conflict, "");
}

TEST(NameMatcher, LooksAtFewIdsWhereAllFilesShareAName) {
  Names ids;
  for (int i = 0; i < 1000; ++i) ids.push_back(fmt::format("{}/scan/image.png", i));
  size_t looks = 0;
  const NameMatcher matcher(ids.size(), [&](size_t item) { return ++looks, ids[item]; });
  EXPECT_EQ(matcher.join(ids).items_named, ids.size());
  EXPECT_NE(matcher.join(Names(1000, "image.png")).conflict, "");
  EXPECT_LT(looks, 4 * ids.size());
}

}  // namespace
}  // namespace hfm
