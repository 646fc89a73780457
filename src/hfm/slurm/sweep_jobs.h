#pragma once

#include <vector>

#include "hfm/slurm/client.h"
#include "hfm/sweep/plan.h"
#include "hfm/sweep/run_folder.h"

namespace hfm {

/// Turns a `run` into arrays over the shards that have missing cells, none longer than Slurm allows, and last a job
/// that merges the results. With no array tasks in the cluster file, or no arrays on the cluster, it stays one job.
std::vector<Batch> sweep_batches(const Cluster& cluster, const Batch& run, const Plan& plan, const RunFolder& folder);

/// Submits those, with fewer array tasks if the user may not queue so many, and notes the jobs in the folder.
std::vector<JobId> submit_sweep_batches(const Context& context, Cluster cluster, const Batch& run, const Plan& plan,
                                        const RunFolder& folder);

/// The jobs that were submitted for the folder and are still in the queue.
Queue queued_jobs(const RunFolder& folder);

}  // namespace hfm
