// While it is loaded, OpenBLAS maps a buffer for each core of the machine, or for each of OMP_NUM_THREADS, and under a
// limit on address space it may try for ever. That is before `main`, so the remedy has to run earlier still.
#include "hfm/cli/startup.h"

#include <alloca.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <span>
#include <string_view>

#include "hfm/base/error.h"
#include "hfm/parallel/blas.h"

namespace hfm::cli {
namespace {

constexpr std::string_view kThreadsEntry = "OMP_NUM_THREADS=", kKeptEntry = "HFM_OMP_NUM_THREADS=";

bool is_limited(decltype(RLIMIT_AS) resource) {
  rlimit limit{};
  return ::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void exit_unless_one_buffer_fits() {
  constexpr size_t kBytes = kBlasBufferBytes + (8 << 20);
  void* const room = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room != MAP_FAILED && ::munmap(room, kBytes) == 0) return;
  constexpr std::string_view kMessage =
      "hfm: the limit on memory (ulimit -v or -d) is too low to start; 500 MB would do\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  ::_exit(Failure::kInput);
}

/// No library is initialised yet, and the C library would forget a `setenv`, so this starts the program again.
void load_blas_with_one_buffer(int /*count*/, char** words, char** environment) {
  if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA)) return;
  exit_unless_one_buffer_fits();
  size_t entries = 0;
  while (environment[entries] != nullptr) ++entries;
  std::array<char, 64> kept{};
  kKeptEntry.copy(kept.data(), kept.size());
  auto** const changed = static_cast<const char**>(alloca((entries + 3) * sizeof(char*)));
  const char** end = changed;
  for (const std::string_view entry : std::span(environment, entries)) {
    if (entry.starts_with(kKeptEntry)) return;
    if (entry.starts_with(kThreadsEntry)) {
      entry.copy(&kept[kKeptEntry.size()], kept.size() - kKeptEntry.size() - 1, kThreadsEntry.size());
    } else {
      *end++ = entry.data();
    }
  }
  *end++ = "OMP_NUM_THREADS=1";
  *end++ = kept.data();
  *end = nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  ::execve(reinterpret_cast<const char*>(::getauxval(AT_EXECFN)), words, const_cast<char**>(changed));
}

[[gnu::used, gnu::section(".preinit_array")]] constexpr auto kBeforeLibraries = &load_blas_with_one_buffer;

}  // namespace

void restore_thread_setting() {
  const char* const kept = std::getenv("HFM_OMP_NUM_THREADS");
  if (kept == nullptr) return;
  *kept == 0 ? ::unsetenv("OMP_NUM_THREADS") : ::setenv("OMP_NUM_THREADS", kept, 1);
  ::unsetenv("HFM_OMP_NUM_THREADS");
}

}  // namespace hfm::cli
