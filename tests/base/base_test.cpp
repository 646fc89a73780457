#include <algorithm>
#include <numeric>

#include "hfm/base/digest.h"
#include "hfm/base/memory.h"
#include "hfm/base/random.h"
#include "hfm/base/text.h"
#include "support/testing.h"

namespace hfm {
namespace {

TEST(Text, NaturalOrder) {
  std::vector<std::string> names{"s10", "s2/10.png", "s2/9.png", "s02", "a", "s2", "s99999999999999999999999"};
  std::ranges::sort(names, natural_less);
  EXPECT_THAT(names,
              testing::ElementsAre("a", "s02", "s2", "s2/9.png", "s2/10.png", "s10", "s99999999999999999999999"));
}

TEST(Text, NumbersAreWholeCells) {
  EXPECT_EQ(parse_number("+1.5e1"), 15);
  for (const char* text : {"", "1,5", "1.5x", " 1", "+-1"}) EXPECT_FALSE(parse_number(text)) << text;
}

TEST(Text, ANameCannotBreakALine) { EXPECT_EQ(printable("a\nb\033[0mé"), "a\\x0ab\\x1b[0mé"); }

TEST(Digest, TellsWhereValuesEnd) { EXPECT_NE(Digest().add("ab").add("c").hex(), Digest().add("a").add("bc").hex()); }

TEST(Random, StreamsDependOnEveryPartOfTheirKey) {
  const uint64_t first = Random(1, "views", 7).bits();
  EXPECT_EQ(Random(1, "views", 7).bits(), first);
  for (Random other : {Random(2, "views", 7), Random(1, "noise", 7), Random(1, "views", 8)}) {
    EXPECT_NE(other.bits(), first);
  }
}

TEST(Random, SamplesAreDistinctAndEven) {
  std::vector<int> counts(10);
  for (uint64_t seed = 0; seed < 4000; ++seed) {
    const std::vector<size_t> chosen = Random(seed, "sample").sample(3, 10);
    ASSERT_EQ(chosen.size(), 3U);
    ASSERT_TRUE(chosen[0] < chosen[1] && chosen[1] < chosen[2]);
    for (const size_t index : chosen) ++counts[index];
  }
  EXPECT_THAT(counts, testing::Each(testing::AllOf(testing::Gt(1080), testing::Lt(1320))));
  EXPECT_EQ(Random(1, "sample").sample(9, 4).size(), 4U);
}

TEST(Files, AnUnfinishedFileLeavesTheOldOne) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  AtomicFile(folder / "a").write("new");
  EXPECT_EQ(read_file(folder / "a"), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Files, RefusalsNameTheFileAndTheCause) {
  const ScratchFolder folder;
  write_file(folder / "a", "12345");
  EXPECT_THAT(refusal([&] { read_file(folder / "b"); }), HasSubstr("/b: No such file"));
  EXPECT_THAT(refusal([&] { read_file(folder.path()); }), HasSubstr("is a folder"));
  EXPECT_THAT(refusal([&] { read_file(folder / "a", 4); }), HasSubstr("past the limit"));
  EXPECT_THAT(refusal([&] { write_file(folder / "a/b", ""); }), HasSubstr("Not a directory"));
}

TEST(Memory, WorkThatCannotFitNamesTheRemedy) {
  EXPECT_EQ(refusal([] { require_memory(1e6, "it", "lower n"); }), "not refused");
  EXPECT_THAT(refusal([] { require_memory(1e18, "it", "lower n"); }), HasSubstr("lower n"));
}

}  // namespace
}  // namespace hfm
