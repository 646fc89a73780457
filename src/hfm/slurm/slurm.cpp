#include "hfm/slurm/slurm.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <memory>
#include <regex>

#include "hfm/base/text.h"

namespace hfm {
namespace {

constexpr size_t kDefaultMaxArraySize = 1001;
constexpr int kCommandNotFound = 127;

struct ShellReply {
  int status = 0;
  std::vector<std::string> lines;  ///< Of both output streams.
};

ShellReply run_in_shell(const std::string& command) {
  std::FILE* pipe = ::popen((command + " 2>&1").c_str(), "r");
  if (pipe == nullptr) fail("cannot start '{}'", command);
  ShellReply reply{.lines = {""}};
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) {
    if (letter != '\n') reply.lines.back() += char(letter);
    if (letter == '\n') reply.lines.emplace_back();
  }
  std::erase(reply.lines, "");
  const int ending = ::pclose(pipe);
  reply.status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 1;
  return reply;
}

size_t longest_array() {
  size_t longest = SIZE_MAX;
  const std::regex limit(R"((?:^MaxArraySize *= *|max_array_tasks=)(\d+))");
  for (const std::string& line : run_in_shell("scontrol show config").lines) {
    if (std::smatch found; std::regex_search(line, found, limit))
      longest = std::min<size_t>(longest, std::stoul(found[1]));
  }
  if (longest == 0) refuse("this cluster has no job arrays; set array_tasks = 0 in the cluster file");
  return longest == SIZE_MAX ? kDefaultMaxArraySize : longest;
}

uint64_t submit_script(const Context& context, const std::string& script, const std::string& options) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::tmpfile());
  if (!file || std::fputs(script.c_str(), file.get()) < 0 || std::fflush(file.get()) != 0) {
    fail("cannot write the batch script to a temporary file");
  }
  ShellReply reply = run_in_shell(fmt::format("sbatch --parsable {} </dev/fd/{}", options, ::fileno(file.get())));
  if (reply.status == kCommandNotFound)
    fail("sbatch is not on the PATH; submit from a login node, or see the script with --dry-run");
  // The answer is "NUMBER" or "NUMBER;CLUSTER", among any warnings.
  const auto number_in = [](const std::string& line) { return parse_number(line.substr(0, line.find(';'))); };
  const auto answer =
      std::ranges::find_if(reply.lines, [&](const std::string& line) { return number_in(line).has_value(); });
  if (reply.status != 0 || answer == reply.lines.end()) fail("Slurm refused the job: {}", joined(reply.lines, "; "));
  const auto number = uint64_t(number_in(*answer).value_or(0));
  reply.lines.erase(answer);
  for (const std::string& warning : reply.lines) context.note(warning);
  return number;
}

}  // namespace

std::vector<Batch> sweep_batches(const Cluster& cluster, const Batch& run, const Plan& plan, const RunFolder& folder) {
  if (cluster.array_tasks == 0) return {run};
  const size_t count = std::min(size_t(cluster.array_tasks), plan.cells.size()), longest = longest_array();
  const std::vector<std::vector<size_t>> shards = plan.shards(count);
  std::vector<Batch> batches;
  for (size_t shard = 0; shard < count; ++shard) {
    const auto is_saved = [&](size_t index) { return folder.load(plan.cells[index].key).has_value(); };
    if (std::ranges::all_of(shards[shard], is_saved)) continue;
    if (batches.empty() || shard - batches.back().first_shard >= longest) {
      batches.push_back(run);
      batches.back().first_shard = shard;
      batches.back().shard_count = count;
    }
    batches.back().shards.push_back(shard);
  }
  Batch& merge = batches.emplace_back(run);
  merge.name = "hfm-merge";
  merge.command.emplace_back("--merge");
  merge.alone = true;
  merge.resumable = false;
  return batches;
}

std::vector<uint64_t> submit_batches(const Context& context, const Cluster& cluster,
                                     const std::vector<Batch>& batches) {
  std::vector<uint64_t> numbers;
  try {
    for (const Batch& batch : batches) {
      const bool waits = batch.alone && !numbers.empty();
      const std::string options = waits ? fmt::format("--dependency=afterany:{}", fmt::join(numbers, ":")) : "";
      numbers.push_back(submit_script(context, batch_script(cluster, batch), options));
    }
  } catch (...) {
    if (!numbers.empty()) run_in_shell(fmt::format("scancel {}", fmt::join(numbers, " ")));
    throw;
  }
  return numbers;
}

void remember_jobs(const RunFolder& folder, const std::vector<uint64_t>& numbers) {
  std::ofstream(folder.slurm_folder() / "jobs.txt", std::ios::app) << fmt::format("{}\n", fmt::join(numbers, " "));
}

std::map<std::string, size_t> queued_jobs(const RunFolder& folder) {
  std::ifstream file(folder.slurm_folder() / "jobs.txt");
  const std::vector<uint64_t> numbers(std::istream_iterator<uint64_t>(file), {});
  if (numbers.empty()) return {};
  const ShellReply reply =
      run_in_shell(fmt::format("squeue --noheader --array --format=%T --jobs={}", fmt::join(numbers, ",")));
  if (reply.status != 0) return {};
  std::map<std::string, size_t> states;
  for (const std::string& state : reply.lines) ++states[lower_case(state)];
  return states;
}

}  // namespace hfm
