#include "hfm/parallel/threads.h"

#include <omp.h>
#include <unistd.h>
#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <utility>

#include "hfm/base/stopwatch.h"
#include "hfm/base/text.h"
#include "hfm/parallel/blas.h"

namespace hfm {
namespace {

class ThreadTeam;

/// What a thread is doing: its part of the state of one call.
struct ThreadState {
  const Context* context = nullptr;
  ThreadTeam* team = nullptr;  ///< Null inside a loop that the team shares, whose inner loops are serial.
  int index = 0;
  bool is_caller = false;
};

thread_local ThreadState this_thread;

class ScopedThreadState {
 public:
  explicit ScopedThreadState(ThreadState state) : outer_(std::exchange(this_thread, state)) {}
  ~ScopedThreadState() { this_thread = outer_; }
  ScopedThreadState(const ScopedThreadState&) = delete;
  ScopedThreadState& operator=(const ScopedThreadState&) = delete;

 private:
  ThreadState outer_;
};

/// With several ranks, an error here might reach one of them alone.
void stop_loop_if_cancelled() {
  if (this_thread.is_caller && this_thread.context->group.size() == 1) this_thread.context->stop_if_cancelled();
}

class SharedLoop {
 public:
  SharedLoop(size_t count, const std::function<void(size_t)>& work) : count_(count), work_(work) {}

  /// Takes indices until none is left.
  void join(int thread) {
    const ScopedThreadState state({context_, nullptr, thread, thread == 0});
    for (size_t index = next_++; index < count_; index = next_++) {
      try {
        stop_loop_if_cancelled();
        work_(index);
      } catch (...) {
        next_ = count_;
        const std::scoped_lock lock(guard_);
        if (index < error_index_) {
          error_ = std::current_exception();
          error_index_ = index;
        }
      }
    }
  }

  bool has_work() const { return next_ < count_; }

  void throw_error() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  size_t count_;
  const std::function<void(size_t)>& work_;
  const Context* context_ = this_thread.context;
  std::atomic<size_t> next_ = 0;
  std::mutex guard_;
  std::exception_ptr error_;
  size_t error_index_ = SIZE_MAX;
};

/// Hands loops to the threads of one OpenMP region. A region for each loop would end in a barrier, where GCC's runtime
/// spins for milliseconds; on a busy machine that keeps the core from the very thread that is awaited. Here a thread
/// soon sleeps, and a loop does not wait for threads that never joined it. Threads that are awake join without a lock.
class ThreadTeam {
 public:
  int size = 1;

  /// Runs the loop on the calling thread and at most `helpers` others.
  void run(SharedLoop& loop, int helpers) {
    loop_ = &loop;
    unfinished_ = helpers;
    openings_ = helpers;
    wake_two();
    loop.join(0);
    unfinished_ -= std::max(0, openings_.exchange(0));
    wait_until(finished_, [this] { return unfinished_ == 0; });
  }

  /// Joins loops until `dismiss` is called.
  void serve(int thread) {
    for (;;) {
      wait_until(opened_, [this] { return openings_ > 0 || dismissed_; });
      if (dismissed_) return;
      if (openings_-- <= 0) continue;
      if (openings_ > 0 && loop_->has_work()) wake_two();
      loop_->join(thread);
      // No index is left, so the other openings are of no use.
      const int closed = 1 + std::max(0, openings_.exchange(0));
      if ((unfinished_ -= closed) == 0) wake(finished_, 1);
    }
  }

  void dismiss() {
    dismissed_ = true;
    wake(opened_, size);
  }

 private:
  /// Long enough to bridge the gap between two loops.
  static constexpr double kSpinSeconds = 40e-6;

  struct Event {
    std::condition_variable change;
    std::atomic<int> sleepers = 0;
  };

  /// Each thread that joins does so in turn. A short loop thus wakes few, and no thread makes a hundred system calls.
  void wake_two() { wake(opened_, std::min(2, openings_.load())); }

  void wake(Event& event, int most) {
    if (event.sleepers == 0) return;
    // A thread that has counted itself is asleep once the lock is free.
    guard_.lock();
    guard_.unlock();
    for (int woken = 0; woken < most; ++woken) event.change.notify_one();
  }

  template <class Ready>
  void wait_until(Event& event, Ready ready) {
    for (const Stopwatch clock; clock.seconds() < kSpinSeconds;) {
      if (ready()) return;
    }
    std::unique_lock lock(guard_);
    ++event.sleepers;
    event.change.wait(lock, ready);
    --event.sleepers;
  }

  std::mutex guard_;
  Event opened_, finished_;
  SharedLoop* loop_ = nullptr;
  std::atomic<int> openings_ = 0;    ///< How many more threads may join. Those that come too late take it below 0.
  std::atomic<int> unfinished_ = 0;  ///< The openings, and the threads that are still in the loop.
  std::atomic<bool> dismissed_ = false;
};

}  // namespace

void run_in(const Context& context, const std::function<void()>& work) {
  if (this_thread.context != nullptr) {
    const ScopedThreadState state({&context, this_thread.team, this_thread.index, this_thread.is_caller});
    return work();
  }
  ThreadTeam team;
  std::exception_ptr error;
  const int threads = std::min(context.threads > 0 ? context.threads : omp_get_max_threads(), most_blas_callers());
#pragma omp parallel num_threads(threads)
  {
    omp_set_num_threads(1);  // For BLAS, and in this region alone.
    if (omp_get_thread_num() == 0) {
      team.size = omp_get_num_threads();
      const ScopedThreadState state({&context, &team, 0, true});
      try {
        work();
      } catch (...) {
        error = std::current_exception();
      }
      team.dismiss();
    } else {
      team.serve(omp_get_thread_num());
    }
  }
  if (error) std::rethrow_exception(error);
}

void parallel_for(size_t count, const std::function<void(size_t)>& work) {
  if (this_thread.context == nullptr) return run_in(Context(), [&] { parallel_for(count, work); });
  if (count <= 1 || thread_count() == 1) {
    const ScopedThreadState state({this_thread.context, this_thread.team, 0, this_thread.is_caller});
    for (size_t index = 0; index < count; ++index) {
      stop_loop_if_cancelled();
      work(index);
    }
    return;
  }
  SharedLoop loop(count, work);
  this_thread.team->run(loop, int(std::min(count, size_t(thread_count()))) - 1);
  loop.throw_error();
}

int thread_count() {
  if (this_thread.context == nullptr)
    return omp_in_parallel() != 0 ? 1 : std::min(omp_get_max_threads(), most_blas_callers());
  return this_thread.team != nullptr ? this_thread.team->size : 1;
}

int thread_index() { return this_thread.index; }

Division thread_division() {
  return this_thread.context != nullptr ? this_thread.context->division : Division::automatic;
}

void release_idle_threads() { omp_pause_resource_all(omp_pause_soft); }

void require_memory(double bytes, std::string_view work, std::string_view remedy) {
  MemoryLimit limit = this_thread.context != nullptr ? this_thread.context->memory : MemoryLimit();
  if (limit.bytes == 0) limit.bytes = double(::sysconf(_SC_PHYS_PAGES)) * double(::sysconf(_SC_PAGESIZE));
  if (bytes <= limit.bytes) return;
  const std::string shared =
      fmt::format(" for each of the node's {} ranks (fewer ranks with more threads get more)", limit.ranks_on_node);
  refuse("{} needs {} of memory, but there is {}{}; {}", work, size_text(bytes), size_text(limit.bytes),
         limit.ranks_on_node == 1 ? "" : shared, remedy);
}

}  // namespace hfm
