#pragma once

namespace hfm::cli {

/// Under `ulimit -v` the program loads its libraries with OMP_NUM_THREADS=1. This puts back what the user had set.
void restore_thread_setting();

}  // namespace hfm::cli
