#pragma once

#include <string>
#include <vector>

#include "hfm/files/files.h"

namespace hfm {

/// A cluster file. What it leaves out is left to Slurm's defaults.
struct Cluster {
  std::string partition, account, time, memory;
  int nodes = 1, ranks_per_node = 1, threads = 0;
  int array_tasks = 16;  ///< The most tasks among which a sweep is divided; 0 runs it as one MPI job.
  int requeues = 20;     ///< How often a job may requeue itself.
  std::string launcher = "srun";
  std::vector<std::string> sbatch_options, setup;

  /// The time limit in seconds; 0 if none is given.
  double seconds() const;
};

/// Refuses unknown keys, and values that Slurm could not take.
Cluster read_cluster(const Path& file);

}  // namespace hfm
