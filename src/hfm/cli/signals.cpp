#include "hfm/cli/signals.h"

#include <atomic>
#include <csignal>

namespace hfm::cli {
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

}  // namespace hfm::cli
