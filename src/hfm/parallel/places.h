#pragma once

#include <vector>

namespace hfm {

/// The processors to which OpenMP binds its threads, in rising order. Empty if it binds none.
std::vector<int> processors_of_openmp_places();

}  // namespace hfm
