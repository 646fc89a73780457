#include "hfm/parallel/blas.h"

#include <cblas.h>

#include <algorithm>
#include <string_view>

namespace hfm {

int most_blas_callers() {
  constexpr std::string_view kBuiltFor = "MAX_THREADS=";
  static const std::string version = blas_version();
  const size_t found = version.find(kBuiltFor);
  // A serial build takes no locks unless it was told to, and does not say whether it was.
  if (found == std::string::npos) return 1;
  const int built_for = std::stoi(version.substr(found + kBuiltFor.size()));
  const int buffers = std::max(50, 2 * built_for);  // NUM_BUFFERS in its common.h.
  return buffers - (openblas_get_parallel() == OPENBLAS_OPENMP ? openblas_get_num_threads() : built_for);
}

void prepare_blas_buffers(int mapped) {
  if (openblas_get_parallel() == OPENBLAS_OPENMP) openblas_set_num_threads(1 + mapped);
  openblas_set_num_threads(1);
}

std::string blas_version() { return openblas_get_config(); }

std::string blas_warning() {
  if (openblas_get_parallel() == OPENBLAS_OPENMP) return "";
  return openblas_get_parallel() == OPENBLAS_THREAD
             ? "this OpenBLAS has its own threads, which fight with OpenMP's; install its OpenMP build"
             : "this OpenBLAS is a serial build, which only one thread may safely call; install its OpenMP build";
}

}  // namespace hfm
