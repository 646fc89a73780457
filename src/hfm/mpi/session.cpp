#include "hfm/mpi/session.h"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "hfm/base/text.h"
#include "hfm/files/memory_limit.h"
#include "hfm/mpi/world.h"
#include "hfm/parallel/messages.h"

namespace hfm {
namespace {

/// The number at the start of an environment variable, or 0.
int environment_number(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : int(std::strtol(text, nullptr, 10));
}

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

std::vector<int> processors_of(pid_t process) {
  std::vector<int> processors;
  cpu_set_t set;
  if (::sched_getaffinity(process, sizeof set, &set) != 0) return {0};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) processors.push_back(cpu);
  }
  return processors;
}

/// Moves every thread of this process.
void bind_to(const std::vector<int>& processors) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : processors) CPU_SET(cpu, &set);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    ::sched_setaffinity(std::stoi(thread.path().filename()), sizeof set, &set);
  }
}

/// Whether mpirun bound this rank although nobody asked it to. With one or two ranks it gives each a single core.
/// OpenMPI 5 does not tell its ranks what was asked.
bool bound_by_default() {
  const bool asked = is_set("OMPI_MCA_hwloc_base_binding_policy") || is_set("OMPI_MCA_rmaps_base_mapping_policy");
  return environment_number("OMPI_COMM_WORLD_SIZE") <= 2 && !asked;
}

}  // namespace

Session::Session() : launched_(is_set("PMIX_RANK") || is_set("PMI_RANK") || is_set("OMPI_COMM_WORLD_SIZE")) {
  std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on file size is an error with a message.
  if (!launched_) return;
  // Ranks on one node need no network, and probing for one takes OpenMPI a fifth of a second.
  if (const int ranks = environment_number("OMPI_COMM_WORLD_SIZE");
      ranks > 0 && ranks == environment_number("OMPI_COMM_WORLD_LOCAL_SIZE")) {
    ::setenv("OMPI_MCA_pml", "ob1", 0);
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  world_ = mpi_world();
  farewell_ = world_.split(0);
}

Context Session::context(int wanted_threads, std::shared_ptr<Log> log) const {
  if (const int tasks = environment_number("SLURM_STEP_NUM_TASKS");
      tasks > world_.size() && !is_set("OMPI_COMM_WORLD_SIZE")) {
    refuse("srun started {} copies that cannot find each other; use 'srun --mpi=pmix', or mpirun", tasks);
  }
  int wanted = wanted_threads > 0 ? wanted_threads : environment_number("OMP_NUM_THREADS");
  // The launcher's own processors are those that the job was given on this node.
  if (launched_ && (bound_by_default() || wanted > int(allowed_processors().size()))) {
    const std::vector<int> wider = processors_of(::getppid());
    if (wider.size() > allowed_processors().size() && is_set("OMPI_COMM_WORLD_SIZE")) bind_to(wider);
  }
  const std::vector<int> mine = allowed_processors();
  const auto everyone = all_gather(world_.node(), mine);
  Context context{.group = world_, .memory = memory_limit(int(everyone.size())), .log = std::move(log)};
  const auto sharers = std::ranges::count_if(
      everyone, [&](const std::vector<int>& theirs) { return std::ranges::binary_search(theirs, mine.front()); });
  int share = std::max(1, int(mine.size()) / int(sharers));
  if (const int given = environment_number("SLURM_CPUS_PER_TASK"); given > 0) share = std::min(share, given);
  if (launched_ && mine.size() == 1 && wanted > 1) {
    context.note(
        fmt::format("each rank is bound to one core, so it uses 1 thread, not {}; see --cpus-per-task", wanted));
    wanted = 1;
  }
  context.threads = wanted > 0 ? wanted : share;
  return context;
}

int Session::finish(const Failure& failure) {
  const auto print = [&] { std::fputs(fmt::format("hfm: {}\n", printable(failure.message)).c_str(), stderr); };
  // Lower ranks lose patience first, so that one of them speaks for all.
  const double patience = failure ? 3 + 0.25 * std::min(world_.rank(), 20) : 1e9;
  if (!farewell_.meet_within(patience)) {
    print();
    MPI_Abort(MPI_COMM_WORLD, failure.status);
  }
  const std::vector<int> statuses = all_gather(farewell_, failure.status);
  const auto first = std::ranges::find_if(statuses, [](int status) { return status != 0; });
  if (first - statuses.begin() == world_.rank()) print();
  if (launched_) MPI_Finalize();
  return first == statuses.end() ? 0 : *first;
}

std::vector<int> allowed_processors() { return processors_of(0); }

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return std::string(whole.substr(0, whole.find_first_of(",\n")));
}

}  // namespace hfm
