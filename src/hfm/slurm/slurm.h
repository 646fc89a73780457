#pragma once

#include <map>
#include <string>
#include <vector>

#include "hfm/slurm/batch_script.h"
#include "hfm/sweep/plan.h"
#include "hfm/sweep/run_folder.h"

namespace hfm {

/// Turns a `run` into arrays over the shards that have missing cells, none longer than Slurm allows, and last a job
/// that merges the results. With no array tasks in the cluster file, it stays one job.
std::vector<Batch> sweep_batches(const Cluster& cluster, const Batch& run, const Plan& plan, const RunFolder& folder);

/// Submits the jobs and returns their numbers. One that is `alone` waits for those before it, however they end.
/// If Slurm refuses one, it cancels the others and throws what Slurm said.
std::vector<uint64_t> submit_batches(const Context& context, const Cluster& cluster, const std::vector<Batch>& batches);

/// Notes in the folder that these jobs work on it.
void remember_jobs(const RunFolder& folder, const std::vector<uint64_t>& numbers);
/// How many of the folder's jobs and array tasks are in each state, such as "pending". Empty where Slurm has none.
std::map<std::string, size_t> queued_jobs(const RunFolder& folder);

}  // namespace hfm
