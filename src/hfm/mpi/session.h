#pragma once

#include <string>
#include <vector>

#include "hfm/base/error.h"
#include "hfm/base/version.h"
#include "hfm/mpi/launch.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// The life of MPI in a program: one at the top of `main`. Without a launcher it does not start MPI at all.
class Session {
 public:
  Session();

  const Group& world() const { return world_; }

  /// A context of all ranks, with the least share of memory that any has. Its threads are `wanted_threads` if above 0,
  /// else `OMP_NUM_THREADS`, else the rank's share of the cores, as far as BLAS and `ulimit -v` allow. Refuses a launch
  /// whose processes cannot find each other. Collective.
  Context context(int wanted_threads, std::shared_ptr<Log> log = nullptr) const;

  /// Ends MPI, prints the failure once if there is one, and returns the exit status.
  /// If the other ranks do not come here soon after a failure, it aborts them.
  int finish(const Failure& failure);

 private:
  Launch launch_;
  Group world_;
  Group at_exit_;  ///< A copy of the world, which no unfinished operation can block.
};

/// The processors on which this process may run.
std::vector<int> allowed_processors();

}  // namespace hfm
