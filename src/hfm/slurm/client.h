#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "hfm/parallel/context.h"
#include "hfm/slurm/batch_script.h"

// Slurm's own commands: sbatch, squeue, scancel and scontrol.

namespace hfm {

struct JobId {
  uint64_t number = 0;
  std::string cluster;  ///< Empty for the local one.

  /// As `sbatch --parsable` prints it: "NUMBER" or "NUMBER;CLUSTER".
  std::string text() const;
  static std::optional<JobId> parse(const std::string& text);
};

/// The user may not have so many jobs in the queue.
struct TooManyJobs : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Submits the jobs, all to one cluster. One that is `alone` waits for those before it, however they end.
/// If Slurm refuses one, it cancels the others and throws what Slurm said.
std::vector<JobId> submit_batches(const Context& context, const Cluster& cluster, const std::vector<Batch>& batches);
/// Throws what Slurm says if it would refuse the job, or could never start it. Submits nothing.
void check_batch(const Cluster& cluster, const Batch& batch);
void cancel_jobs(const std::vector<JobId>& jobs);

struct Queue {
  std::map<std::string, size_t> states;  ///< How many jobs and array tasks are in each state, such as "pending".
  std::string error;                     ///< What Slurm said, if it could not be asked.
};
Queue queue_of(const std::vector<JobId>& jobs);

/// The most tasks that an array may have.
size_t longest_array();

}  // namespace hfm
