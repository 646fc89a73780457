#include "parallel/threads.h"

#include <omp.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

namespace hfm {
namespace {

thread_local int index_in_loop = 0;

/// Sets this thread's number for the length of one loop.
class LoopMember {
 public:
  explicit LoopMember(int index) : outer_(std::exchange(index_in_loop, index)) {}
  ~LoopMember() { index_in_loop = outer_; }
  LoopMember(const LoopMember&) = delete;
  LoopMember& operator=(const LoopMember&) = delete;

 private:
  int outer_;
};

}  // namespace

int thread_count() { return omp_in_parallel() != 0 ? 1 : omp_get_max_threads(); }

int thread_index() { return index_in_loop; }

void set_thread_count(int count) { omp_set_num_threads(count); }

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  if (count <= 1 || thread_count() == 1) {
    const LoopMember member(0);
    for (size_t index = 0; index < count; ++index) work(index);
    return;
  }
  std::atomic<size_t> next = 0;
  std::mutex guard;
  std::exception_ptr error;
  size_t error_index = count;
#pragma omp parallel
  {
    const LoopMember member(omp_get_thread_num());
    for (size_t index = next++; index < count; index = next++) {
      try {
        work(index);
      } catch (...) {
        next = count;
        const std::scoped_lock lock(guard);
        if (index < error_index) {
          error = std::current_exception();
          error_index = index;
        }
      }
    }
  }
  if (error) std::rethrow_exception(error);
}

void on_one_thread(const std::function<void()>& work) {
  const int before = omp_get_max_threads();
  set_thread_count(1);
  try {
    work();
  } catch (...) {
    set_thread_count(before);
    throw;
  }
  set_thread_count(before);
}

}  // namespace hfm
