#include "hfm/mpi/session.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "hfm/base/text.h"
#include "hfm/files/resource_limits.h"
#include "hfm/mpi/world.h"
#include "hfm/parallel/blas.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/places.h"

namespace hfm {
namespace {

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
  const bool asked = is_in_environment("OMPI_MCA_hwloc_base_binding_policy") ||
                     is_in_environment("OMPI_MCA_rmaps_base_mapping_policy");
  return environment_number("OMPI_COMM_WORLD_SIZE") <= 2 && !asked;
}

/// This rank's share of the cores on which it may run, where `everyone` has those of each rank on the node.
int share_of_cores(const std::vector<int>& mine, const std::vector<std::vector<int>>& everyone) {
  const auto sharers = std::ranges::count_if(
      everyone, [&](const std::vector<int>& theirs) { return std::ranges::binary_search(theirs, mine.front()); });
  auto share = int(std::min(double(mine.size()), std::ceil(processor_quota())) / double(sharers));
  if (const int given = environment_number("SLURM_CPUS_PER_TASK"); given > 0) share = std::min(share, given);
  return std::max(1, share);
}

size_t thread_stack_bytes() {
  pthread_attr_t defaults;
  size_t bytes = 0;
  ::pthread_attr_init(&defaults);
  ::pthread_attr_getstacksize(&defaults, &bytes);
  ::pthread_attr_destroy(&defaults);
  return bytes;
}

/// Under `ulimit -v`, keeps as many threads as leave half of the address space to the work. Their BLAS buffers are
/// mapped now, since OpenBLAS would hang if it found no room later.
void fit_threads_to_address_space(Context& context) {
  constexpr double kLeastForWork = 32e6;
  const double left = address_space_left();
  if (std::isinf(left)) return;
  const auto each = double(kBlasBufferBytes + thread_stack_bytes());
  if (const double lacking = kBlasBufferBytes + kLeastForWork - left; lacking > 0) {
    refuse("the limit on memory (ulimit -v or -d) is at least {} too low to start", size_text(lacking));
  }
  if (const auto fitting = int(std::clamp<double>(left / 2 / each, 1, context.threads)); fitting < context.threads) {
    context.note(fmt::format("the limit on memory (ulimit -v or -d) leaves room for {}, not {}",
                             counted(size_t(fitting), "thread"), context.threads));
    context.threads = fitting;
  }
  ::mallopt(M_ARENA_MAX, 1 + context.threads / 8);  // Each further arena takes 64 MB.
  prepare_blas_buffers(context.threads);
}

/// The least of all ranks, so that they agree on whether work fits.
MemoryLimit common_memory_limit(const Group& world, int ranks_on_node) {
  MemoryLimit limit = memory_limit(ranks_on_node);
  std::array negated{-float(limit.bytes)};
  world.maximum(negated);
  limit.bytes = -double(negated[0]);
  return limit;
}

}  // namespace

Session::Session() : launch_(detect_launch()) {
  std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on file size is an error with a message.
  prepare_blas_buffers();
  if (!launch_.starts_mpi) return;
  // Ranks on one node need no network, and probing for one takes OpenMPI a fifth of a second.
  if (launch_.processes == environment_number("OMPI_COMM_WORLD_LOCAL_SIZE")) ::setenv("OMPI_MCA_pml", "ob1", 0);
  start_mpi();
  world_ = mpi_world();
  at_exit_ = world_.split(0);
}

Context Session::context(int wanted_threads, std::shared_ptr<Log> log) const {
  if (launch_.processes > world_.size()) {
    refuse("{} copies were started that cannot find each other; {}", launch_.processes, launcher_advice());
  }
  const int wanted = wanted_threads > 0 ? wanted_threads : environment_number("OMP_NUM_THREADS");
  // The launcher's own processors are those that the job was given on this node.
  if (launch_.by_mpirun && (bound_by_default() || wanted > int(allowed_processors().size()))) {
    if (const std::vector<int> wider = processors_of(::getppid()); wider.size() > allowed_processors().size()) {
      bind_to(wider);
    }
  }
  const std::vector<int> mine = allowed_processors();
  const auto everyone = all_gather(world_.node(), mine);
  Context context{
      .group = world_, .threads = wanted > 0 ? wanted : share_of_cores(mine, everyone), .log = std::move(log)};
  if (launch_.starts_mpi && mine.size() == 1 && wanted > 1) {
    context.note(
        fmt::format("each rank is bound to one core, so it uses 1 thread, not {}; see --cpus-per-task", wanted));
    context.threads = 1;
  }
  if (const int most = most_blas_callers(); context.threads > most) {
    context.note(fmt::format("this OpenBLAS serves only {} in a rank, not {}; more ranks would use the other cores",
                             counted(size_t(most), "thread"), context.threads));
    context.threads = most;
  }
  world_.together([&] { fit_threads_to_address_space(context); });
  context.memory = common_memory_limit(world_, int(everyone.size()));
  return context;
}

int Session::finish(const Failure& failure) {
  const auto print = [&] { std::fputs(fmt::format("hfm: {}\n", printable(failure.message)).c_str(), stderr); };
  // Lower ranks give up first, so that only one of them prints.
  const double timeout = failure ? 3 + 0.25 * std::min(world_.rank(), 20) : 1e9;
  if (!at_exit_.meet_within(timeout)) {
    print();
    abort_mpi(failure.status);
  }
  // The least status wins: an error over a stop, and a stop with saved work over one without.
  const std::vector<int> statuses = all_gather(at_exit_, failure.status);
  const auto chosen = std::ranges::min_element(statuses, {}, [](int status) { return status == 0 ? INT_MAX : status; });
  if (failure && chosen - statuses.begin() == world_.rank()) print();
  if (launch_.starts_mpi) finish_mpi();
  return *chosen;
}

std::vector<int> allowed_processors() {
  // With OMP_PROC_BIND or OMP_PLACES, OpenMP has already bound this thread to the first of them.
  const std::vector<int> places = processors_of_openmp_places();
  return places.empty() ? processors_of(0) : places;
}

}  // namespace hfm
