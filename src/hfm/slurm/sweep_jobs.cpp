#include "hfm/slurm/sweep_jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "hfm/base/text.h"

namespace hfm {
namespace {

Path job_list(const RunFolder& folder) { return folder.slurm_folder() / "jobs.txt"; }

}  // namespace

std::vector<Batch> sweep_batches(const Cluster& cluster, const Batch& run, const Plan& plan, const RunFolder& folder) {
  const size_t longest = cluster.array_tasks == 0 ? 0 : longest_array();
  if (longest == 0) return {run};
  const size_t count = std::min(size_t(cluster.array_tasks), plan.cells.size());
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

std::vector<JobId> submit_sweep_batches(const Context& context, Cluster cluster, const Batch& run, const Plan& plan,
                                        const RunFolder& folder) {
  std::vector<JobId> jobs;
  while (jobs.empty()) {
    try {
      jobs = submit_batches(context, cluster, sweep_batches(cluster, run, plan, folder));
    } catch (const TooManyJobs&) {
      if (cluster.array_tasks == 0) throw;
      cluster.array_tasks = int(std::min(size_t(cluster.array_tasks), plan.cells.size()) * 3 / 4);
      context.note(fmt::format("Slurm limits your jobs in the queue; trying array_tasks = {}", cluster.array_tasks));
    }
  }
  std::ofstream list(job_list(folder), std::ios::app);
  for (const JobId& job : jobs) list << job.text() << '\n';
  return jobs;
}

Queue queued_jobs(const RunFolder& folder) {
  std::ifstream list(job_list(folder));
  std::vector<JobId> jobs;
  for (std::string word; list >> word;) {
    if (const std::optional<JobId> job = JobId::parse(word)) jobs.push_back(*job);
  }
  return queue_of(jobs);
}

}  // namespace hfm
