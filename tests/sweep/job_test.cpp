#include "hfm/sweep/job.h"

#include <set>

#include "hfm/sweep/plan.h"
#include "support/testing.h"

namespace hfm {
namespace {

using testing::ElementsAre;

Job job_from(const std::string& text, const std::vector<Assignment>& overrides = {}) {
  return read_job("dir/job.toml", overrides, {text});
}

std::vector<std::string> combination_names(const Job& job) {
  std::vector<std::string> names;
  for (const Combination& each : job.combinations()) names.push_back(choices_text(each.choices));
  return names;
}

Plan plan_from(const std::string& text, size_t limit = 0) { return make_plan(Context(), job_from(text), limit); }

constexpr const char* kToyJob = "task = 'annd'\ndata.toy = 'gauss'\n";

TEST(Job, CombinesInTheOrderWritten) {
  EXPECT_THAT(combination_names(job_from("[sweep]\n'z.a' = [1, 2.5]\nb.c = ['x', 'y']\n")),
              ElementsAre("z.a=1, b.c=x", "z.a=1, b.c=y", "z.a=2.5, b.c=x", "z.a=2.5, b.c=y"));
}

TEST(Job, CasesHaveSweepsOfTheirOwn) {
  const Job job =
      job_from("[[cases]]\nname = 'flat'\n[[cases]]\nname = 'deep'\nsweep.'a.b' = [1, 2]\n[[cases]]\nc.d = 7\n");
  EXPECT_THAT(combination_names(job), ElementsAre("case=flat", "case=deep, a.b=1", "case=deep, a.b=2", "c.d=7"));
}

TEST(Job, OverridesFixSweptKeysAndPickCases) {
  const std::string text = "[sweep]\n'a.b' = [1, 2]\n[[sweep.set]]\nname = 'p'\n[[sweep.set]]\nname = 'q'\n";
  const Job job = job_from(text, {{"a.b", "9"}, {"set", "q"}, {"repeats", "3"}});
  EXPECT_THAT(combination_names(job), ElementsAre("a.b=9, set=q"));
  EXPECT_EQ(job.combinations()[0].assignments.back().value, "9");
  EXPECT_EQ(job.repeats, 3U);
  EXPECT_THAT(refusal([&] { job_from(text, {{"set", "r"}}); }), HasSubstr("no set is named 'r'"));
}

TEST(Job, PathsStartAtTheFileThatNamesThem) {
  const Job job = read_job("dir/job.toml", {},
                           {"include = 'parts/a.toml'\n[data]\ntest = ['x,1', '/y']\nclutter = 'none'\n",
                            "[data]\ntrain = '${PATH}'\nunknown = 'u'\nlabel_pattern = '${x}'\n"});
  std::vector<std::string> values;
  for (const Assignment& each : job.root.assignments) values.push_back(each.value);
  EXPECT_THAT(values, ElementsAre(std::getenv("PATH"), "dir/parts/u", "${x}", "dir/x,1\n/y", "none"));
}

TEST(Job, RefusesWhatWouldMislead) {
  const auto refused = [](const std::string& text) { return refusal([&] { plan_from(kToyJob + text); }); };
  EXPECT_THAT(refused("[sweep]\n'toy.points' = []"), HasSubstr("line 4: toy.points has no values"));
  EXPECT_THAT(refused("[sweep]\n'toy.points' = [10, 10.0]"), HasSubstr("the value 10 twice"));
  EXPECT_THAT(refused("[sweep]\n'toy.points' = [10, 20]\n[[cases]]\ntoy.points = 30"), HasSubstr("already swept"));
  EXPECT_THAT(refused("[[cases]]\nname = 'a'\n[[cases]]\nname = 'a'"), HasSubstr("two cases are named 'a'"));
  EXPECT_THAT(refused("[sweep]\nseed = [1, 2]"), HasSubstr("'repeats'"));
  EXPECT_THAT(refused("[sweeps]\n'toy.points' = [10]"), HasSubstr("did you mean 'sweep.toy.points'"));
  EXPECT_THAT(refused("repeat = 2"), HasSubstr("did you mean 'repeats'"));
  EXPECT_THAT(refused("repeats = 0"), HasSubstr("line 3: repeats must be"));
  EXPECT_THAT(refused("data.tran = 'x'"), HasSubstr("no use for 'tran'"));
  EXPECT_THAT(refused("data.source = '${HFM_NOT_SET}/x'"), HasSubstr("HFM_NOT_SET is not set"));
  EXPECT_THAT(refused("[sweep]\n'toy.points' = [10, 20, 'many']"), HasSubstr("not 'many'"));
  EXPECT_THAT(refused("report.x = 'toy.grid'"), HasSubstr("not swept"));
  EXPECT_THAT(refused("repeats = 200000\n[sweep]\n'toy.points' = [10, 20]"), HasSubstr("past the limit"));
}

TEST(Job, ASweptDepthIsNotUndoneByALayersSetting) {
  const Plan plan =
      plan_from("task = 'condense'\ndata.toy = 'spiral'\n[sweep]\n'network.layers' = [1, 2]\n'layer2.planes' = [8]");
  EXPECT_EQ(plan.setups[0].experiment->recipe.layers.size(), 1U);
  EXPECT_EQ(plan.setups[1].experiment->recipe.layers.size(), 2U);
}

TEST(Plan, KeysFollowTheSettingsAndNotTheGrid) {
  const Plan small = plan_from(kToyJob + std::string("toy.distance = 3"));
  const Plan large = plan_from(kToyJob + std::string("repeats = 2\n[sweep]\n'toy.distance' = [1, 3.0]"));
  EXPECT_EQ(small.cells[0].key, large.cells[2].key);
  std::set<std::string> keys;
  for (const SweepCell& cell : large.cells) keys.insert(cell.key);
  EXPECT_EQ(keys.size(), 4U);
}

TEST(Plan, ShardsHoldEveryCellOnce) {
  const Plan plan = plan_from(kToyJob + std::string("repeats = 5\n[sweep]\n'toy.distance' = [1, 2, 3, 4, 5, 6, 7]"));
  for (const size_t count : {1, 2, 6, 35, 50}) {
    std::multiset<size_t> seen;
    for (const std::vector<size_t>& shard : plan.shards(count)) {
      EXPECT_LE(shard.size(), divide_up(plan.cells.size(), count));
      seen.insert(shard.begin(), shard.end());
    }
    EXPECT_EQ(seen.size(), 35U);
    EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), 35U);
  }
}

TEST(Plan, ALimitKeepsTheFirstAndTheLastCell) {
  const Plan plan = plan_from(kToyJob + std::string("[sweep]\n'toy.distance' = [1, 2, 3, 4, 5]"), 3);
  std::vector<std::string> names;
  for (const SweepCell& cell : plan.cells) names.push_back(plan.name(cell));
  EXPECT_THAT(names, ElementsAre("toy.distance=1, seed=1", "toy.distance=3, seed=1", "toy.distance=5, seed=1"));
}

}  // namespace
}  // namespace hfm
