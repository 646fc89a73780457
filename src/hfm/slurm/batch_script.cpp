#include "hfm/slurm/batch_script.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {
namespace {

constexpr int kLongestWarning = 120, kShortestWarning = 15;
/// Slurm looks at the clock every 30 s, so the warning comes up to that much earlier.
constexpr int kSlurmPeriod = 30;

constexpr std::string_view kEnvironment = R"sh(
# Slurm hands on the limits of the login node, and with --export=NONE it would not hand the setup on to srun.
ulimit -S -v hard -d hard -t hard
export SLURM_EXPORT_ENV=ALL OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
unset SLURM_CLUSTERS "${!SQUEUE_@}"
)sh";

constexpr std::string_view kForSrun = "export SRUN_CPUS_PER_TASK=$OMP_NUM_THREADS\n";
constexpr std::string_view kForMpirun =
    R"sh(# mpirun starts one task on each node, which needs the cores of all ranks there.
unset SRUN_CPUS_PER_TASK SLURM_CPUS_PER_TASK SLURM_TRES_PER_TASK
)sh";

constexpr std::string_view kRequeue = R"sh(
# hfm makes this file once it has saved work.
export HFM_SAVED_MARKER={marker}-$job.saved
rm -f "$HFM_SAVED_MARKER"
trap 'rm -f "$HFM_SAVED_MARKER"' EXIT

# Requeues the job if it was pre-empted, or if it was stopped and another attempt would get further.
requeue() {{
  local state limit end preempted
  for _ in 1 2 3 4 5; do
    read -r state limit end preempted < <(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$job" \
      --Format=State,TimeLimit,EndTime,PreemptTime) && break
    sleep 1
  done
  # A job that was cancelled stays so, and one that Slurm has requeued needs nothing.
  [ "$state" = RUNNING ] || return
  if [ "$preempted" = N/A ]; then
    [ -n "$stopped" ] || return
    if [[ ! -e $HFM_SAVED_MARKER && $end =~ ^[0-9]+$ ]] && ((end - $(date +%s) <= {near_end})); then
      echo "hfm: nothing new was saved within the time limit of $limit, so the job is not requeued;" \
        "raise 'time' or 'threads' in the cluster file" >&2
      exit 1
    fi
  fi
  if [ "${{SLURM_RESTART_COUNT:-0}}" -ge {requeues} ]; then
    echo "hfm: requeued {requeues} times already, with a time limit of $limit; submit it again to go on" >&2
    return
  fi
  trap '' TERM
  rm -f "$HFM_SAVED_MARKER"
  # Slurm would otherwise hold it back for two minutes.
  scontrol requeue "$job" && scontrol update JobId="$job" StartTime=now+5
}}
stopped=
trap 'stopped=yes; requeue; exit 138' USR1

)sh";

constexpr std::string_view kSupervisor = R"sh(
# Asks the work to stop, and waits for that no longer than the time limit allows.
stop() {{
  stopped=yes
  kill -USR1 "$work"
  (sleep {timeout} && kill -ALRM $$) &
}}
{command} &
work=$! overdue=
trap stop USR1 TERM
trap 'overdue=yes' ALRM
while :; do
  wait "$work"
  status=$?
  if [ -n "$overdue" ] || ! kill -0 "$work" 2>/dev/null; then break; fi
done
# 75: stopped with its work saved. 138 and 143: stopped by USR1 or TERM with nothing new saved.
case $status in 75 | 138 | 143) stopped=yes ;; esac
if [ "$status" != 0 ]; then requeue; fi
exit "$status"
)sh";

/// The seconds before the time limit at which the job is told to stop.
int warning_seconds(const Cluster& cluster) {
  const double limit = cluster.seconds();
  return limit > 0 ? int(std::clamp<double>(limit / 8, kShortestWarning, kLongestWarning)) : kLongestWarning;
}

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
  return cluster.nodes > 1 || cluster.ranks_per_node > 1 ? "srun --mpi=pmix" : "srun --mpi=none";
}

std::vector<std::string> sbatch_options(const Cluster& cluster, const Batch& batch) {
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
  add("signal", batch.resumable ? fmt::format("B:USR1@{}", warning_seconds(cluster)) : "");
  options.insert(options.end(), cluster.sbatch_options.begin(), cluster.sbatch_options.end());
  return options;
}

/// Splits a line as sbatch splits one that begins with #SBATCH.
void append_words_of(std::string_view line, std::vector<std::string>& words) {
  char quote = 0;
  bool in_word = false, escaped = false;
  for (const char letter : line) {
    const bool plain = !escaped && quote == 0;
    if (plain && letter == '#') return;
    const bool was_in_word = std::exchange(in_word, !plain || std::isspace(uint8_t(letter)) == 0);
    if (!in_word) continue;
    if (!was_in_word) words.emplace_back();
    if (!escaped && (letter == quote || (quote == 0 && (letter == '"' || letter == '\'')))) {
      quote = quote == 0 ? letter : '\0';
    } else if (escaped = !escaped && letter == '\\'; !escaped) {
      words.back() += letter;
    }
  }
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

std::vector<std::string> sbatch_arguments(const Cluster& cluster, const Batch& batch) {
  std::vector<std::string> words;
  for (const std::string& option : sbatch_options(cluster, batch)) append_words_of(option, words);
  return words;
}

std::string batch_script(const Cluster& cluster, const Batch& batch) {
  std::string script = "#!/bin/bash\n";
  for (const std::string& option : sbatch_options(cluster, batch))
    script += fmt::format("#SBATCH {}\n", trimmed(option));

  // The last task of an array has the whole array's number.
  script += batch.shards.empty() ? "\njob=$SLURM_JOB_ID\n" : "\njob=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID\n";
  const std::string log_start = shell_quoted((batch.logs / batch.name).string()), launcher = launcher_text(cluster);
  if (!slurm_can_name(batch.logs)) script += fmt::format("exec >>{}-\"$job\".log 2>&1\n", log_start);
  script += kEnvironment;
  const int warning = warning_seconds(cluster);
  if (!batch.alone) {
    script += launcher.find("srun") != std::string::npos ? kForSrun : kForMpirun;
    script += fmt::format(kRequeue, fmt::arg("marker", log_start), fmt::arg("near_end", warning + kSlurmPeriod + 1),
                          fmt::arg("requeues", cluster.requeues));
  }
  if (!cluster.setup.empty()) script += fmt::format("set -e\n{}\nset +e\n", joined(cluster.setup, "\n"));
  script += fmt::format("cd {} || exit\n", shell_quoted(batch.folder.string()));

  std::vector<std::string> words;
  for (const std::string& word : batch.command) words.push_back(shell_quoted(word));
  if (!batch.shards.empty()) {
    words.push_back(fmt::format("--shard $((SLURM_ARRAY_TASK_ID + {}))/{}", batch.first_shard + 1, batch.shard_count));
  }
  if (batch.alone) return script + fmt::format("exec {}\n", joined(words, " "));
  words.insert(words.begin(), launcher);
  return script +
         fmt::format(kSupervisor, fmt::arg("timeout", warning * 2 / 3), fmt::arg("command", joined(words, " ")));
}

}  // namespace hfm
