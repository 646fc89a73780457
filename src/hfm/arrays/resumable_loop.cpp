#include "hfm/arrays/resumable_loop.h"

#include <cstring>

#include "hfm/base/stopwatch.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

void save_loop(const ResumableLoop& loop, uint64_t steps_done) {
  Bundle saved{.arrays = {{"steps", Array::of(&steps_done, {1})}}};
  for (const std::span<std::byte> part : loop.state(steps_done)) {
    const std::string name = std::to_string(saved.arrays.size());
    saved.arrays[name] = Array::of(reinterpret_cast<const uint8_t*>(part.data()), {part.size()});
  }
  loop.store->save_progress(loop.key, saved);
}

/// Returns the steps that were done.
size_t restore_loop(const ResumableLoop& loop) {
  const std::optional<Bundle> saved = loop.store->load_progress(loop.key);
  if (!saved) return 0;
  const auto steps_done = size_t(saved->array("steps", {1}).values<uint64_t>()[0]);
  size_t number = 1;
  for (const std::span<std::byte> part : loop.state(steps_done)) {
    std::memcpy(part.data(), saved->array(std::to_string(number++), {part.size()}).bytes.data(), part.size());
  }
  return steps_done;
}

/// The time that a loop must take for saving it to add only a few percent.
double seconds_worth_saving(const ResumableLoop& loop) {
  constexpr double kLeastSeconds = 2, kBytesPerSecond = 20e6;
  double seconds = kLeastSeconds;
  for (const std::span<std::byte> part : loop.state(loop.steps)) seconds += double(part.size()) / kBytesPerSecond;
  return seconds;
}

}  // namespace

void run_resumable(const Context& context, const ResumableLoop& loop) {
  constexpr double kSecondsBetweenSaves = 300;
  if (loop.store == nullptr) {
    for (size_t index = 0; index < loop.steps; ++index) {
      context.stop_if_cancelled();
      loop.step(index);
    }
    return;
  }
  Context unstoppable = context;  // A step that was cut short would spoil the state.
  unstoppable.cancelled = nullptr;
  const double worth_saving = seconds_worth_saving(loop);
  size_t saved = restore_loop(loop);
  Stopwatch since_saved;
  context.stop_if_cancelled();
  for (size_t done = saved; done < loop.steps;) {
    run_in(unstoppable, [&] { loop.step(done); });
    ++done;
    const bool stops = context.cancelled && context.cancelled(), is_worthwhile = since_saved.seconds() > worth_saving;
    if (stops || (done == loop.steps ? is_worthwhile || saved > 0
                                     : is_worthwhile && since_saved.seconds() > kSecondsBetweenSaves)) {
      save_loop(loop, saved = done);
      since_saved = {};
    }
    if (stops) throw Stopped("cancelled");
  }
}

}  // namespace hfm
