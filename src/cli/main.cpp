#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cli/parser.h"
#include "network/network.h"
#include "parallel/session.h"
#include "parallel/stop.h"

namespace hfm::cli {
namespace {

void print(const Group& world, const std::string& text) {
  if (!world.is_root() || text.empty()) return;
  const bool written = std::fputs((text.ends_with('\n') ? text : text + '\n').c_str(), stdout) >= 0;
  if (std::fflush(stdout) != 0 || !written) fail("cannot write to standard output");
}

Division division_named(const std::string& word) {
  if (word == "planes") return Division::planes;
  if (word == "images") return Division::images;
  if (word != "auto") refuse("--parallel must be auto, planes or images, not '{}'", word);
  return Division::automatic;
}

void run(const Session& session, int count, const char* const* words) {
  const Stopwatch clock;
  const CommandLine line = parse_command_line(count, words);
  if (line.command == nullptr) return print(session.world(), line.text);
  const Invocation invocation(session.world(), line.values);
  if (line.command->resumable) catch_stop_signals();
  session.claim_threads(int(invocation.whole("--threads", 1, 4096).value_or(0)));
  set_division(division_named(invocation.text("--parallel", "auto")));

  const double work_before = Group::work_seconds();
  Reply reply = line.command->run(invocation);
  if (invocation.has("--costs")) {
    const nlohmann::json mine{{"work_seconds", Group::work_seconds() - work_before},
                              {"bytes_sent", Group::bytes_sent()}};
    for (const std::string& each : session.world().gather(mine.dump())) {
      reply.json["costs"].push_back(nlohmann::ordered_json::parse(each));
    }
  }
  reply.json["seconds"] = clock.seconds();
  const auto on_bad_utf8 = nlohmann::json::error_handler_t::replace;
  print(session.world(), invocation.has("--json") ? reply.json.dump(-1, ' ', false, on_bad_utf8) : reply.text);
  if (!reply.failure.empty() && session.world().is_root()) fail("{}", reply.failure);
}

}  // namespace
}  // namespace hfm::cli

/// By default an OpenMP thread spins for milliseconds before it sleeps, and on a busy machine keeps the core from the
/// very thread that it waits for. GCC's runtime has no call to change that, and reads the environment before `main`,
/// so the program's own default is given here: some tens of microseconds, which bridge the gaps between loops.
extern "C" char* getenv(const char* name) noexcept {
  char* value = ::secure_getenv(name);
  const bool unchosen =
      value == nullptr && std::strcmp(name, "GOMP_SPINCOUNT") == 0 && ::secure_getenv("OMP_WAIT_POLICY") == nullptr;
  return unchosen ? const_cast<char*>("2000") : value;
}

int main(int argc, char** argv) {
  hfm::Session session;
  hfm::Failure failure;
  try {
    hfm::cli::run(session, argc, argv);
  } catch (...) {
    failure = hfm::Failure::current();
  }
  return session.finish(failure);
}
