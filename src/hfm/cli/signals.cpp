#include "hfm/cli/signals.h"

#include <atomic>
#include <csignal>

#include "hfm/files/saved_work.h"

namespace hfm::cli {
namespace {

std::atomic<int> stop_signal = 0;

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGTERM, SIGINT, SIGUSR1}) {
    struct sigaction action {};
    action.sa_handler = [](int caught) { stop_signal = caught; };
    action.sa_flags = number == SIGINT ? int(SA_RESTART | SA_RESETHAND) : SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }
}

bool stop_requested() { return stop_signal != 0; }

Failure stop_as_failure() {
  if (has_saved_work()) return {Failure::kStopped, "stopped by a signal; run the same command again to go on"};
  return {128 + (stop_requested() ? stop_signal.load() : SIGTERM), "stopped by a signal before anything new was saved"};
}

}  // namespace hfm::cli
