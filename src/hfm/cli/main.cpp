#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "hfm/base/json.h"
#include "hfm/base/stopwatch.h"
#include "hfm/cli/parser.h"
#include "hfm/cli/signals.h"
#include "hfm/cli/startup.h"
#include "hfm/cli/terminal_log.h"
#include "hfm/files/input_watch.h"
#include "hfm/files/resource_limits.h"
#include "hfm/files/saved_work.h"
#include "hfm/mpi/session.h"
#include "hfm/mpi/world.h"
#include "hfm/parallel/threads.h"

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

/// The library's errors come out in the command's terms.
Reply run_command(const Command& command, const Invocation& invocation) {
  InputWatch inputs;
  try {
    return run_in(invocation.context(), [&] { return command.run(invocation); });
  } catch (const InputError& error) {
    throw InputError(with_options(error.what(), command));
  } catch (const std::bad_alloc&) {
    if (std::isinf(address_space_left())) throw;
    refuse("the work needs more memory than ulimit -v or -d allows; raise that limit, or use 'hfm submit'");
  }
}

void run(const Session& session, int count, const char* const* words) {
  const Stopwatch clock;
  const CommandLine line = parse_command_line(count, words);
  if (line.command == nullptr) return print(session.world(), line.text);
  if (line.command->resumable) catch_stop_signals();
  if (const char* marker = std::getenv("HFM_SAVED_MARKER")) mark_saved_work_with(marker);
  const Invocation typed({}, line.values);
  const auto log = std::make_shared<TerminalLog>(*line.command, session.world().is_root());
  Context context = session.context(int(typed.whole("--threads", 1, 4096).value_or(0)), log);
  context.division = division_named(typed.text("--parallel", "auto"));
  context.cancelled = stop_requested;
  const Invocation invocation(context, line.values);

  const double work_before = work_seconds();
  Reply reply = run_command(*line.command, invocation);
  if (!log->input().empty()) reply.json["input"] = log->input();
  if (invocation.has("--costs")) {
    const nlohmann::json mine{{"work_seconds", work_seconds() - work_before}, {"bytes_sent", mpi_bytes_sent()}};
    for (const std::string& each : session.world().gather(mine.dump())) {
      reply.json["costs"].push_back(nlohmann::ordered_json::parse(each));
    }
  }
  reply.json["seconds"] = clock.seconds();

  print(session.world(), invocation.has("--json") ? json_text(reply.json) : reply.text);
  if (!reply.failure.empty() && session.world().is_root()) fail("{}", reply.failure);
}

}  // namespace
}  // namespace hfm::cli

int main(int argc, char** argv) {
  hfm::cli::restore_thread_setting();
  hfm::Session session;
  hfm::Failure failure;
  try {
    hfm::cli::run(session, argc, argv);
  } catch (const hfm::Stopped&) {
    failure = hfm::cli::stop_as_failure();
  } catch (...) {
    failure = hfm::Failure::current();
  }
  return session.finish(failure);
}
