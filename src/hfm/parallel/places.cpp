#include "hfm/parallel/places.h"

#include <omp.h>

#include <set>

namespace hfm {

std::vector<int> processors_of_openmp_places() {
  if (omp_get_proc_bind() == omp_proc_bind_false) return {};
  std::set<int> processors;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> some(static_cast<size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, some.data());
    processors.insert(some.begin(), some.end());
  }
  return {processors.begin(), processors.end()};
}

}  // namespace hfm
