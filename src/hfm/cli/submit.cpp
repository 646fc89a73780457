#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/cli/parser.h"
#include "hfm/cli/run.h"
#include "hfm/files/input_watch.h"
#include "hfm/files/paths.h"
#include "hfm/slurm/sweep_jobs.h"

namespace hfm::cli {
namespace {

/// Refuses wrong usage now, rather than in a log some hours later.
CommandLine parse_submitted(const std::vector<std::string>& words) {
  std::vector<const char*> pointers;
  pointers.reserve(words.size());
  for (const std::string& word : words) pointers.push_back(word.c_str());
  CommandLine line = parse_command_line(int(pointers.size()), pointers.data());
  if (line.command == nullptr || line.command->name == "submit")
    refuse("there is nothing to submit after --; name a command, such as 'run'");
  return line;
}

/// Whether the option's value is the path of something to read.
bool names_input(const Option& option, const std::string& value) {
  if (option.name == "--clutter") return !value.empty() && value != "none" && value != "synthetic";
  if (option.name == "--output") return false;
  const auto is_one_of = [](const std::string& word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
  };
  return is_one_of(option.value, {"SOURCE", "MODEL"}) ||
         is_one_of(option.name, {"SOURCE", "QUERIES", "IMAGE", "MODEL", "JOB"}) ||
         is_one_of(option.name, {"--labels", "--boxes", "--truth", "--root", "--network", "--from"});
}

void check_paths(const Command& command, const Invocation& submitted) {
  for (const Option& option : command.all_options()) {
    for (const std::string& value : submitted.list(option.name)) {
      if (!names_input(option, value)) continue;
      try {
        expand_paths({value});
      } catch (const InputError& error) {
        refuse("{}; if it will be there when the job starts, give --unchecked", error.what());
      }
    }
  }
  submitted.destination();
}

/// Such a job's inputs may be the outputs of an earlier one.
bool waits_for_other_jobs(const Cluster& cluster) {
  return std::ranges::any_of(cluster.sbatch_options, [](const std::string& option) {
    return trimmed(option).starts_with("--dep") || trimmed(option).starts_with("-d");
  });
}

Reply scripts_of(const Cluster& cluster, const std::vector<Batch>& batches) {
  Reply reply{.json = {{"job_ids", nlohmann::ordered_json::array()}}};
  for (const Batch& batch : batches) {
    reply.json["scripts"].push_back(batch_script(cluster, batch));
    if (batch.alone && !reply.text.empty()) reply.text += "# Submitted with --dependency=afterany on those above:\n";
    reply.text += batch_script(cluster, batch) + "\n";
  }
  return reply;
}

Reply report_submitted(const std::vector<JobId>& jobs, const Path& logs) {
  std::vector<uint64_t> numbers(jobs.size());
  std::ranges::transform(jobs, numbers.begin(), &JobId::number);
  const std::string& cluster = jobs[0].cluster;
  Reply reply{
      fmt::format("submitted {} {}{}; the logs are hfm-*.log in {}\n", jobs.size() == 1 ? "job" : "jobs",
                  fmt::join(numbers, ", "), cluster.empty() ? "" : " on cluster " + cluster, printable(logs.string())),
      {{"job_ids", numbers}}};
  if (!cluster.empty()) reply.json["cluster"] = cluster;
  return reply;
}

Reply submit_sweep(const Cluster& cluster, Batch batch, const Invocation& run, bool dry_run) {
  if (!run.has("--output")) refuse("--output is required; see 'hfm run --help'");
  const Plan plan = plan_of(run);
  const RunFolder folder(run.text("--output"), run.has("--force"));
  folder.check_owner(plan);
  // The job file may be edited while the tasks wait in the queue.
  const std::string copy = nlohmann::json(plan.job.texts).dump();
  const Path copy_file = folder.slurm_folder() / fmt::format("job-{}.json", Digest().add(copy).hex().substr(0, 12));
  batch.command.push_back("--as-submitted=" + copy_file.string());
  batch.logs = std::filesystem::absolute(folder.slurm_folder());
  if (dry_run) return scripts_of(cluster, sweep_batches(cluster, batch, plan, folder));

  const FolderOutput tables = folder.claim_tables(run.context());
  folder.write_plan(plan);
  write_file(copy_file, copy);
  for (const SweepCell& cell : plan.cells) folder.forget_failure(cell.key);
  Reply reply = report_submitted(submit_sweep_batches(run.context(), cluster, batch, plan, folder), batch.logs);
  reply.text += fmt::format("follow it with: hfm status {}\n", printable(shell_quoted(folder.path().string())));
  return reply;
}

Reply submit_alone(const Invocation& invocation) {
  const Cluster cluster = invocation.has("--cluster") ? read_cluster(invocation.text("--cluster")) : Cluster();
  std::vector<std::string> words = invocation.list("COMMAND");
  if (Path(words[0]).filename() == "hfm") words.erase(words.begin());
  words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe"));
  const CommandLine line = parse_submitted(words);
  const Invocation submitted(invocation.context().alone(), line.values);
  // The job itself will not know that the cluster file was an input.
  for (const auto& [option, values] : line.values) {
    for (const std::string& value : values) refuse_to_replace_input(value);
  }

  const Path here = std::filesystem::current_path();
  const Batch batch{.name = "hfm-" + line.command->name.substr(0, line.command->name.find(' ')),
                    .command = words,
                    .folder = here,
                    .logs = here,
                    .resumable = line.command->resumable};
  const bool in_part = submitted.has("--dry-run") || submitted.has("--shard") || submitted.has("--merge");
  if (line.command->name == "run" && !in_part)
    return submit_sweep(cluster, batch, submitted, invocation.has("--dry-run"));
  if (line.command->takes_settings) submitted.recipe(submitted.has("--detector"));
  if (!invocation.has("--unchecked") && !waits_for_other_jobs(cluster)) check_paths(*line.command, submitted);
  if (invocation.has("--dry-run")) return scripts_of(cluster, {batch});
  return report_submitted(submit_batches(invocation.context(), cluster, {batch}), batch.logs);
}

Reply submit(const Invocation& invocation) {
  Reply reply;
  invocation.context().group.on_root([&] { reply = submit_alone(invocation); });
  return reply;
}

const Registration kSubmit({.name = "submit",
                            .summary = "Send a command to Slurm and return: 'run' as an array, others as one MPI job",
                            .options = {{"--cluster", "FILE", "Partition, time, nodes and so on, in TOML"},
                                        {"--dry-run", "", "Print the batch scripts, and submit nothing"},
                                        {"--unchecked", "", "Submit although an input is not there yet"},
                                        {"COMMAND", "", "After --, any other command with its options", true, true}},
                            .run = submit});

}  // namespace
}  // namespace hfm::cli
