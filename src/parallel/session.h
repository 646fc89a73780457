#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "parallel/group.h"

namespace hfm {

/// The life of MPI in a program: one at the top of `main`. Without a launcher it does not start MPI at all.
class Session {
 public:
  Session();

  const Group& world() const { return world_; }

  /// Chooses this rank's threads: `wanted` if above 0, else `OMP_NUM_THREADS`, else its share of the node's cores.
  /// Refuses a launch whose processes cannot find each other. Collective.
  void claim_threads(int wanted) const;

  /// Ends MPI, prints the failure once if there is one, and returns the exit status.
  /// If the other ranks do not come here soon after a failure, it aborts them.
  int finish(const Failure& failure);

 private:
  bool launched_ = false;
  Group world_, farewell_;
  std::optional<Quiet> quiet_;
};

/// The processors on which this process may run.
std::vector<int> allowed_processors();
std::string host_name();
std::string mpi_version();

}  // namespace hfm
