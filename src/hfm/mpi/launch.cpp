#include "hfm/mpi/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "hfm/mpi/world.h"

namespace hfm {
namespace {

/// Whether this is a command typed into the shell of `srun --pty`, which has the variables of a task of the whole step.
/// An `srun` typed there hands on SLURM_PTY_PORT too, but gives its tasks a pipe for their input.
bool is_typed_in_slurm_shell() {
  const int task = environment_number("SLURM_TASK_PID");
  std::error_code unseen;
  return is_in_environment("SLURM_PTY_PORT") && environment_number("SLURM_PROCID") == 0 && task != ::getpid() &&
         !std::filesystem::is_fifo(fmt::format("/proc/{}/fd/0", task), unseen);
}

}  // namespace

Launch detect_launch() {
  if (const int ranks = environment_number("OMPI_COMM_WORLD_SIZE"); ranks > 0) return {true, true, ranks};
  // One launcher may run inside another, whose variables stay. MPICH's is known by this one.
  const bool by_slurm = is_in_environment("SLURM_STEP_NUM_TASKS") && !is_in_environment("MPI_LOCALNRANKS");
  if (by_slurm && is_typed_in_slurm_shell()) return {};
  const int told = environment_number(by_slurm ? "SLURM_STEP_NUM_TASKS" : "PMI_SIZE");
  if (told == 1) return {};
  const bool reachable = is_in_environment("PMIX_RANK") || (is_in_environment("PMI_RANK") && mpi_speaks_pmi());
  return {.starts_mpi = reachable, .processes = std::max(1, told)};
}

int environment_number(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : int(std::strtol(text, nullptr, 10));
}

bool is_in_environment(const char* name) { return std::getenv(name) != nullptr; }

}  // namespace hfm
