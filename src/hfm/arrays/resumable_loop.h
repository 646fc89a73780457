#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "hfm/arrays/store.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// A long loop of one rank, which a later call can take up where it was cancelled, with the same result.
struct ResumableLoop {
  Store* store = nullptr;  ///< Without one, it is a plain loop.
  std::string key;         ///< All that the steps, and the state before them, depend on.
  size_t steps = 0;
  /// The memory that holds the result of the first so many steps.
  std::function<std::vector<std::span<std::byte>>(size_t steps_done)> state;
  std::function<void(size_t)> step;
};

/// Saves the state when cancelled, every few minutes, and at the end of a loop that took much longer than saving does.
/// A short loop saves nothing.
void run_resumable(const Context& context, const ResumableLoop& loop);

template <class T>
std::span<std::byte> writable_bytes(T* values, size_t count) {
  return std::as_writable_bytes(std::span(values, count));
}

}  // namespace hfm
