#include "hfm/slurm/batch_script.h"

#include <algorithm>
#include <cctype>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {
namespace {

/// Slurm looks at the clock every 30 s, so the warning comes up to that much earlier.
constexpr int kLongestWarning = 120, kShortestWarning = 15;

// Filled in with the most requeues.
constexpr std::string_view kRequeue = R"sh(
requeue() {{
  # A job that was cancelled stays so, and one that Slurm has requeued needs nothing.
  [ "$(squeue --noheader --jobs="$job" --format=%T)" = RUNNING ] || return
  if [ "${{SLURM_RESTART_COUNT:-0}}" -ge {0} ]; then
    echo "hfm: requeued {0} times already; submit it again to go on" >&2
    return
  fi
  trap '' TERM
  # Slurm would otherwise hold it back for two minutes.
  scontrol requeue "$job" && scontrol update JobId="$job" StartTime=now+5
}}
trap 'requeue; exit 75' USR1

)sh";

// Filled in with the seconds that the work gets to save itself before the job is requeued anyway, and the command.
constexpr std::string_view kSupervisor = R"sh(
warn() {{
  kill -USR1 "$work"
  (sleep {0} && requeue) &
}}
{1} &
work=$!
trap warn USR1
trap : TERM
while :; do
  wait "$work"
  status=$?
  kill -0 "$work" 2>/dev/null || break
done
# 75: stopped with its work saved. 138: ended by USR1 before it could save any.
if [ "$status" = 75 ] || [ "$status" = 138 ]; then requeue; fi
exit "$status"
)sh";

std::string array_indices(const Batch& batch) {
  std::vector<int> indices;
  indices.reserve(batch.shards.size());
  for (const size_t shard : batch.shards) indices.push_back(int(shard - batch.first_shard));
  return ranges_text(indices);
}

/// Slurm has no way to write these in the name of a log.
bool slurm_can_name(const Path& folder) { return folder.string().find_first_of("\\\n\r") == std::string::npos; }

std::string log_option(const Batch& batch) {
  if (!slurm_can_name(batch.logs)) return "--output=/dev/null";
  std::string escaped;
  for (const char letter : (batch.logs / batch.name).string()) {
    escaped += letter == '%' ? "%%" : letter == '"' ? "\\\"" : std::string(1, letter);
  }
  return fmt::format("--output=\"{}-{}.log\"", escaped, batch.shards.empty() ? "%j" : "%A_%a");
}

std::string launcher_text(const Cluster& cluster) {
  if (cluster.launcher == "mpirun") return "mpirun --bind-to none";
  if (cluster.launcher != "srun" && !cluster.launcher.empty()) return cluster.launcher;
  return cluster.nodes > 1 || cluster.ranks_per_node > 1 ? "srun --mpi=pmix" : "srun";
}

std::vector<std::string> sbatch_options(const Cluster& cluster, const Batch& batch, int warning) {
  std::vector<std::string> options = {"--job-name=" + batch.name, log_option(batch), "--open-mode=append", "--requeue"};
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) options.push_back(fmt::format("--{}={}", name, value));
  };
  add("partition", cluster.partition);
  add("account", cluster.account);
  add("time", cluster.time);
  add("mem", cluster.memory);
  add("nodes", std::to_string(batch.alone ? 1 : cluster.nodes));
  add("ntasks-per-node", std::to_string(batch.alone ? 1 : cluster.ranks_per_node));
  add("cpus-per-task", cluster.threads > 0 && !batch.alone ? std::to_string(cluster.threads) : "");
  add("array", array_indices(batch));
  add("signal", batch.resumable ? fmt::format("B:USR1@{}", warning) : "");
  options.insert(options.end(), cluster.sbatch_options.begin(), cluster.sbatch_options.end());
  return options;
}

}  // namespace

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](char letter) {
    return std::isalnum(uint8_t(letter)) != 0 || std::string_view("_-./=:,+@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string batch_script(const Cluster& cluster, const Batch& batch) {
  const double limit = cluster.seconds();
  const int warning =
      limit > 0 ? int(std::clamp<double>(limit / 8, kShortestWarning, kLongestWarning)) : kLongestWarning;
  std::string script = "#!/bin/bash\n";
  for (const std::string& option : sbatch_options(cluster, batch, warning))
    script += fmt::format("#SBATCH {}\n", trimmed(option));

  // The last task of an array has the whole array's number.
  script += batch.shards.empty() ? "\njob=$SLURM_JOB_ID\n" : "\njob=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\n";
  if (!slurm_can_name(batch.logs)) {
    script += fmt::format("exec >>{}-\"$job\".log 2>&1\n", shell_quoted((batch.logs / batch.name).string()));
  }
  script += "export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1} SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}\n";
  if (!batch.alone) script += fmt::format(kRequeue, cluster.requeues);
  if (!cluster.setup.empty()) script += fmt::format("set -e\n{}\nset +e\n", joined(cluster.setup, "\n"));
  script += fmt::format("cd {} || exit\n", shell_quoted(batch.folder.string()));

  std::vector<std::string> words;
  for (const std::string& word : batch.command) words.push_back(shell_quoted(word));
  if (!batch.shards.empty()) {
    words.push_back(fmt::format("--shard $((SLURM_ARRAY_TASK_ID + {}))/{}", batch.first_shard + 1, batch.shard_count));
  }
  if (batch.alone) return script + fmt::format("exec {}\n", joined(words, " "));
  words.insert(words.begin(), launcher_text(cluster));
  return script + fmt::format(kSupervisor, warning * 2 / 3, joined(words, " "));
}

}  // namespace hfm
