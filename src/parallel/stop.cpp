#include "parallel/stop.h"

#include <atomic>
#include <csignal>

#include "base/error.h"

namespace hfm {
namespace {

std::atomic<bool> signalled = false;

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGTERM, SIGINT, SIGUSR1}) {
    struct sigaction action {};
    action.sa_handler = [](int /*number*/) { signalled = true; };
    action.sa_flags = number == SIGINT ? int(SA_RESTART | SA_RESETHAND) : SA_RESTART;
    ::sigaction(number, &action, nullptr);
  }
}

bool stop_requested() { return signalled; }

void stop_if_requested() {
  if (signalled) throw Stopped("stopped by a signal; run the same command again to go on");
}

}  // namespace hfm
