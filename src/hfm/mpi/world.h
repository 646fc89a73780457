#pragma once

#include <cstdint>

#include "hfm/parallel/group.h"

namespace hfm {

/// All the ranks that the launcher started, once a Session or the caller has started MPI. Until then, this process.
Group mpi_world();

/// What this process has handed to MPI so far, in all groups.
uint64_t mpi_bytes_sent();
/// The processor time that this process has used, without that spent in sending and waiting.
double work_seconds();

}  // namespace hfm
