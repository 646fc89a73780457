#pragma once

#include <cstdint>
#include <string>

#include "hfm/parallel/group.h"

namespace hfm {

void start_mpi();
void finish_mpi();
/// Ends all ranks.
[[noreturn]] void abort_mpi(int status);

std::string mpi_version();
/// Whether `start_mpi` can work with PMI, the protocol of `srun --mpi=pmi2` and of MPICH's launcher.
bool mpi_speaks_pmi();
/// How to start several ranks, for messages.
std::string launcher_advice();

/// All the ranks that the launcher started, once a Session or the caller has started MPI. Until then, this process.
Group mpi_world();

/// What this process has handed to MPI so far, in all groups.
uint64_t mpi_bytes_sent();
/// The processor time that this process has used, without that spent in sending and waiting.
double work_seconds();

}  // namespace hfm
