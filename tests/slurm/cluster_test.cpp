#include "hfm/slurm/cluster.h"

#include "hfm/slurm/batch_script.h"
#include "support/testing.h"

namespace hfm {
namespace {

Cluster cluster_from(const std::string& text) {
  const ScratchFolder folder;
  write_file(folder / "cluster.toml", text);
  return read_cluster(folder / "cluster.toml");
}

TEST(Cluster, ReadsEachOfSlurmsFormsOfTime) {
  const std::vector<std::pair<std::string, double>> times = {
      {"90", 5400},       {"'5:30'", 330},         {"02:00:10", 7210}, {"'1-2'", 93600},
      {"'1-2:3'", 93780}, {"'1-02:03:04'", 93784}, {"'UNLIMITED'", 0}};
  for (const auto& [text, seconds] : times) EXPECT_EQ(cluster_from("time = " + text).seconds(), seconds) << text;
}

TEST(Cluster, SetupIsAListOrLinesOfText) {
  EXPECT_THAT(cluster_from("setup = ['a, b', 'c']").setup, testing::ElementsAre("a, b", "c"));
  EXPECT_THAT(cluster_from("setup = '''\r\na, b\r\n\r\nc\r\n'''").setup, testing::ElementsAre("a, b", "c"));
}

TEST(Cluster, RefusesWhatSlurmCouldNotTake) {
  const auto refused = [](const std::string& text) { return refusal([&] { cluster_from(text); }); };
  EXPECT_THAT(refused("\npartiton = 'x'"), HasSubstr("line 2: unknown key 'partiton'; did you mean 'partition'?"));
  EXPECT_THAT(refused("time = '2h'"), HasSubstr("time must be"));
  EXPECT_THAT(refused("memory = '1.5G'"), HasSubstr("memory must be"));
  EXPECT_THAT(refused("nodes = 0"), HasSubstr("nodes must be"));
  EXPECT_THAT(refused("account = \"a\\nrm x\""), HasSubstr("one word"));
  EXPECT_THAT(refused("sbatch_options = ['--qos', 'long']"), HasSubstr("not 'long'"));
}

TEST(BatchScript, NumbersAnArrayFromItsFirstShard) {
  const Batch batch{.name = "n", .command = {"hfm"}, .shards = {8, 9, 10, 12}, .first_shard = 8, .shard_count = 20};
  const std::string script = batch_script({}, batch);
  EXPECT_THAT(script, HasSubstr("#SBATCH --array=0-2,4\n"));
  EXPECT_THAT(script, HasSubstr("--shard $((SLURM_ARRAY_TASK_ID + 9))/20"));
}

TEST(BatchScript, OptionsAreSplitAsSbatchSplitsThem) {
  const Cluster cluster{.sbatch_options = {"-p  long # why", R"(--comment="it's a #1"x)", R"(-J a\ b\\ '')"}};
  const std::vector<std::string> words = sbatch_arguments(cluster, {.name = "n", .logs = "/a \"b\""});
  EXPECT_THAT(words, testing::Contains("--output=/a \"b\"/n-%j.log"));
  EXPECT_THAT(std::vector(words.end() - 6, words.end()),
              testing::ElementsAre("-p", "long", "--comment=it's a #1x", "-J", "a b\\", ""));
}

TEST(BatchScript, TheShellGetsEveryWordBack) {
  const ScratchFolder folder;
  for (const std::string word : {"", "a b", "it's", "\"$HOME\" `id` $(id) \\ * ; #", "two\nlines", "~", "{a,b}", "é"}) {
    const std::string command =
        fmt::format("printf %s {} >{}", shell_quoted(word), shell_quoted((folder / "out").string()));
    ASSERT_EQ(std::system(command.c_str()), 0);
    EXPECT_EQ(read_file(folder / "out"), word);
  }
}

}  // namespace
}  // namespace hfm
