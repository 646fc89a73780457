#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <type_traits>

#include "hfm/parallel/context.h"

namespace hfm {

/// Runs `work` on the calling thread, with a team of OpenMP threads standing by for its parallel loops. The context's
/// threads, division, memory limit and cancellation then hold for all that `work` calls. Each of the library's entry
/// points does this, and one that is called from another keeps the team.
///
/// BLAS and LAPACK stay on the thread that calls them, since their number of threads would change the rounding.
void run_in(const Context& context, const std::function<void()>& work);

template <class Work, class Result = std::invoke_result_t<Work>>
requires(!std::is_void_v<Result>) Result run_in(const Context& context, const Work& work) {
  std::optional<Result> result;
  run_in(context, std::function<void()>([&] { result.emplace(work()); }));
  return std::move(*result);
}

/// Calls `work` for each index below `count`, handing them to threads as these come free.
/// If calls throw, the rest are skipped and the error of the lowest index is thrown here. In a group of one rank, a
/// cancelled call stops here too.
void parallel_for(size_t count, const std::function<void(size_t)>& work);

/// The threads that `parallel_for` would use here: 1 inside another `parallel_for`.
int thread_count();
/// This thread's number in the innermost `parallel_for`, below `thread_count()` as seen before it.
int thread_index();
Division thread_division();

/// Ends the OpenMP threads that wait for this thread's next call. That call starts them again.
void release_idle_threads();

/// Refuses work that cannot fit in the call's memory. `remedy` names the setting to change.
void require_memory(double bytes, std::string_view work, std::string_view remedy);

}  // namespace hfm
