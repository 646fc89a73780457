#pragma once

namespace hfm {

/// How this process was started, as its environment tells.
struct Launch {
  bool by_mpirun = false;   ///< OpenMPI's.
  bool starts_mpi = false;  ///< Whether our MPI can reach the other processes.
  int processes = 1;        ///< How many the launcher started, where it says so.
};

Launch detect_launch();

/// The number at the start of an environment variable, or 0.
int environment_number(const char* name);
bool is_in_environment(const char* name);

}  // namespace hfm
