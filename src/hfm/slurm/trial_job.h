#pragma once

#include <string>
#include <vector>

#include "hfm/slurm/client.h"

namespace hfm {

/// A short job with the nodes, ranks and setup of a cluster file. It has a hidden folder inside the current one.
class TrialJob {
 public:
  TrialJob();
  /// Cancels the job if it is still in the queue, and removes the folder.
  ~TrialJob();
  TrialJob(const TrialJob&) = delete;
  TrialJob& operator=(const TrialJob&) = delete;

  const Path& folder() const { return folder_; }

  /// Submits the command, waits for its end, and returns the lines of its log. Throws what Slurm says if it would
  /// refuse a job of the file's whole time, and throws if the job has not ended within `seconds` or has left no log.
  std::vector<std::string> run(const Context& context, Cluster cluster, std::vector<std::string> command,
                               double seconds);

 private:
  void wait(const Context& context, double seconds) const;

  Path folder_;
  std::vector<JobId> queued_;
};

}  // namespace hfm
