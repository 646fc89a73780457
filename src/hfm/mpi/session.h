#pragma once

#include <string>
#include <vector>

#include "hfm/base/error.h"
#include "hfm/base/version.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// The life of MPI in a program: one at the top of `main`. Without a launcher it does not start MPI at all.
class Session {
 public:
  Session();

  const Group& world() const { return world_; }

  /// A context of all ranks, with this rank's share of the memory. Its threads are `wanted_threads` if above 0, else
  /// `OMP_NUM_THREADS`, else its share of the node's cores. Refuses a launch whose processes cannot find each other.
  /// Collective.
  Context context(int wanted_threads, std::shared_ptr<Log> log = nullptr) const;

  /// Ends MPI, prints the failure once if there is one, and returns the exit status.
  /// If the other ranks do not come here soon after a failure, it aborts them.
  int finish(const Failure& failure);

 private:
  bool launched_ = false;
  Group world_, farewell_;
};

/// The processors on which this process may run.
std::vector<int> allowed_processors();
std::string mpi_version();

}  // namespace hfm
