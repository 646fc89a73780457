#include <fmt/format.h>
#include <fmt/ranges.h>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/cli/parser.h"
#include "hfm/cli/run.h"
#include "hfm/files/input_watch.h"
#include "hfm/slurm/slurm.h"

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

Reply send_batches(const Context& context, const Cluster& cluster, const std::vector<Batch>& batches, bool dry_run) {
  Reply reply{.json = {{"job_ids", nlohmann::ordered_json::array()}}};
  if (dry_run) {
    for (const Batch& batch : batches) {
      reply.json["scripts"].push_back(batch_script(cluster, batch));
      if (batch.alone && !reply.text.empty()) reply.text += "# Submitted with --dependency=afterany on those above:\n";
      reply.text += batch_script(cluster, batch) + "\n";
    }
    return reply;
  }
  const std::vector<uint64_t> numbers = submit_batches(context, cluster, batches);
  reply.json["job_ids"] = numbers;
  reply.text = fmt::format("submitted {} {}; the logs are hfm-*.log in {}\n", numbers.size() == 1 ? "job" : "jobs",
                           fmt::join(numbers, ", "), printable(batches[0].logs.string()));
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
  const std::vector<Batch> batches = sweep_batches(cluster, batch, plan, folder);
  if (dry_run) return send_batches(run.context(), cluster, batches, true);

  const FolderOutput tables = folder.claim_tables(run.context());
  folder.write_plan(plan);
  write_file(copy_file, copy);
  for (const SweepCell& cell : plan.cells) folder.forget_failure(cell.key);
  Reply reply = send_batches(run.context(), cluster, batches, false);
  remember_jobs(folder, reply.json["job_ids"]);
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
  return send_batches(invocation.context(), cluster, {batch}, invocation.has("--dry-run"));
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
                                        {"COMMAND", "", "After --, any other command with its options", true, true}},
                            .run = submit});

}  // namespace
}  // namespace hfm::cli
