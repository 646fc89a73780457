#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hfm/files/files.h"
#include "hfm/slurm/cluster.h"

namespace hfm {

/// `word` as the shell must see it to take it for one word of plain text.
std::string shell_quoted(std::string_view word);

/// One Slurm job.
struct Batch {
  std::string name;
  std::vector<std::string> command;  ///< The program and its arguments.
  Path folder, logs;                 ///< Where it runs, and where its log goes. Both are absolute.
  bool resumable = false;            ///< Whether it can save its work, and so is warned of the time limit.
  bool alone = false;                ///< One process, whatever the cluster file says.

  /// For an array: the shards that it computes, from 0, of `shard_count`. Slurm numbers them from `first_shard`.
  std::vector<size_t> shards;
  size_t first_shard = 0, shard_count = 0;
};

/// The text for `sbatch`.
std::string batch_script(const Cluster& cluster, const Batch& batch);
/// Its #SBATCH lines, as words of a command line.
std::vector<std::string> sbatch_arguments(const Cluster& cluster, const Batch& batch);

}  // namespace hfm
