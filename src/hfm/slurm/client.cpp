#include "hfm/slurm/client.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

  std::string text() const { return joined(lines, "; "); }
};

/// Whether a variable must not reach Slurm's commands. A job inherits the environment of `sbatch`, and its `srun` would
/// take what describes the allocation from which it was sent for its own options.
bool misleads_slurm(const std::string& name) {
  static const std::regex kChangesTheRequest("(SQUEUE|SCANCEL|SCONTROL)_.*|SBATCH_(ARRAY_INX|WAIT|ERROR)");
  static const std::regex kOfTheAllocation("(SLURMD?|SRUN|PMIX?)_.*");
  static const std::regex kOfTheSite("SLURM_(CONF|CONF_SERVER|CLUSTERS|JWT|MPI_TYPE)|PMIX_(MCA_.*|.*PREFIX)");
  static const std::regex kOfMpirun("PMIX_(?!MCA_).*|OMPI_(COMM_WORLD|MCA_orte|MCA_ess|MCA_pmix).*");
  if (std::regex_match(name, kChangesTheRequest)) return true;
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr && std::regex_match(name, kOfMpirun)) return true;
  return std::getenv("SLURM_JOB_ID") != nullptr && std::regex_match(name, kOfTheAllocation) &&
         !std::regex_match(name, kOfTheSite);
}

ShellReply run_slurm_command(const std::vector<std::string>& words, const std::string& redirection = "") {
  std::string command = "env";
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name(*entry, std::strcspn(*entry, "="));
    if (misleads_slurm(name)) command += " -u " + shell_quoted(name);
  }
  for (const std::string& word : words) command += ' ' + shell_quoted(word);
  std::FILE* pipe = ::popen(fmt::format("{} {} 2>&1", command, redirection).c_str(), "r");
  if (pipe == nullptr) fail("cannot start {}", words[0]);
  ShellReply reply{.lines = {""}};
  for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) {
    if (letter != '\n') reply.lines.back() += char(letter);
    if (letter == '\n') reply.lines.emplace_back();
  }
  std::erase(reply.lines, "");
  const int ending = ::pclose(pipe);
  reply.status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 1;
  if (reply.status == kCommandNotFound) reply.lines = {words[0] + " is not on the PATH"};
  return reply;
}

/// The script's options are given on the command line too, where SBATCH_PARTITION and its kin do not override them.
ShellReply run_sbatch(const Cluster& cluster, const Batch& batch, const std::vector<std::string>& options) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::tmpfile());
  if (!file || std::fputs(batch_script(cluster, batch).c_str(), file.get()) < 0 || std::fflush(file.get()) != 0) {
    fail("cannot write the batch script to a temporary file");
  }
  std::vector<std::string> words = sbatch_arguments(cluster, batch);
  words.insert(words.begin(), "sbatch");
  words.insert(words.end(), options.begin(), options.end());
  ShellReply reply = run_slurm_command(words, fmt::format("</dev/fd/{}", ::fileno(file.get())));
  if (reply.status == kCommandNotFound) fail("{}; submit from a login node", reply.text());
  if (reply.status == 0) return reply;
  const std::string message = "Slurm refused the job: " + reply.text();
  if (std::regex_search(message, std::regex("(Max|Grp)SubmitJob"))) throw TooManyJobs(message);
  fail("{}", message);
}

JobId submit_batch(const Context& context, const Cluster& cluster, const Batch& batch,
                   const std::vector<JobId>& earlier) {
  std::vector<std::string> options{"--parsable"};
  if (!earlier.empty() && !earlier[0].cluster.empty()) options.push_back("--clusters=" + earlier[0].cluster);
  if (!earlier.empty() && batch.alone) {
    options.emplace_back("--dependency=afterany");
    for (const JobId& job : earlier) options.back() += fmt::format(":{}", job.number);
  }
  const ShellReply reply = run_sbatch(cluster, batch, options);
  std::optional<JobId> job;
  for (const std::string& line : reply.lines) {
    const std::optional<JobId> answer = JobId::parse(line);
    if (answer) job = answer;
    if (!answer) context.note(line);
  }
  if (!job) fail("sbatch named no job: {}", reply.text());
  return *job;
}

/// Runs `command` once for each cluster, with the list of its jobs joined to the last word.
std::vector<ShellReply> run_on_jobs(const std::vector<std::string>& command, const std::vector<JobId>& jobs) {
  std::map<std::string, std::vector<uint64_t>> numbers_on;
  for (const JobId& job : jobs) numbers_on[job.cluster].push_back(job.number);
  std::vector<ShellReply> replies;
  for (const auto& [cluster, numbers] : numbers_on) {
    std::vector<std::string> words = command;
    words.back() += fmt::format("{}", fmt::join(numbers, ","));
    if (!cluster.empty()) words.insert(words.begin() + 1, "--clusters=" + cluster);
    replies.push_back(run_slurm_command(words));
  }
  return replies;
}

}  // namespace

std::string JobId::text() const { return fmt::format("{}{}{}", number, cluster.empty() ? "" : ";", cluster); }

std::optional<JobId> JobId::parse(const std::string& text) {
  static const std::regex kForm(R"((\d{1,18})(?:;(\S{1,200}))?)");
  std::smatch parts;
  if (!std::regex_match(text, parts, kForm)) return std::nullopt;
  return JobId{std::stoull(parts[1]), parts[2]};
}

std::vector<JobId> submit_batches(const Context& context, const Cluster& cluster, const std::vector<Batch>& batches) {
  std::vector<JobId> jobs;
  try {
    for (const Batch& batch : batches) jobs.push_back(submit_batch(context, cluster, batch, jobs));
  } catch (...) {
    cancel_jobs(jobs);
    throw;
  }
  return jobs;
}

void check_batch(const Cluster& cluster, const Batch& batch) { run_sbatch(cluster, batch, {"--test-only"}); }

void cancel_jobs(const std::vector<JobId>& jobs) { run_on_jobs({"scancel", ""}, jobs); }

Queue queue_of(const std::vector<JobId>& jobs) {
  constexpr std::string_view kPrefix = "state=";  // Among warnings, and the heading of another cluster.
  Queue queue;
  for (const ShellReply& reply :
       run_on_jobs({"squeue", "--noheader", "--array", "--format=state=%T", "--jobs="}, jobs)) {
    // Asked for a single job that it has forgotten, it fails.
    if (reply.status != 0 && reply.text().find("Invalid job id") == std::string::npos) queue.error = reply.text();
    for (const std::string& line : reply.lines) {
      if (line.starts_with(kPrefix)) ++queue.states[lower_case(line.substr(kPrefix.size()))];
    }
  }
  return queue;
}

size_t longest_array() {
  size_t longest = SIZE_MAX;
  const std::regex limit(R"((?:^MaxArraySize *= *|max_array_tasks=)(\d+))");
  for (const std::string& line : run_slurm_command({"scontrol", "show", "config"}).lines) {
    if (std::smatch found; std::regex_search(line, found, limit))
      longest = std::min<size_t>(longest, std::stoul(found[1]));
  }
  return longest == SIZE_MAX ? kDefaultMaxArraySize : longest;
}

}  // namespace hfm
