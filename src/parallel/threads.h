#pragma once

#include <cstddef>
#include <functional>

namespace hfm {

/// The threads that `parallel_for` would use here: 1 inside another `parallel_for`.
int thread_count();
/// This thread's number in the innermost `parallel_for`, below `thread_count()` as seen before it.
int thread_index();
/// Sets the threads of this process, for OpenMP and OpenBLAS.
void set_thread_count(int count);

/// Calls `work` for each index below `count`, handing them to threads as these come free.
/// If calls throw, the rest are skipped and the error of the lowest index is thrown here.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

/// Calls `work` with BLAS and LAPACK held to this thread, as they are inside a parallel loop. Their own threads spin
/// while they wait for each other, which a busy machine makes very slow, and their number changes the rounding.
void on_one_thread(const std::function<void()>& work);

}  // namespace hfm
