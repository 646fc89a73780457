#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "hfm/parallel/group.h"
#include "hfm/parallel/log.h"

namespace hfm {

/// What the threads of a rank divide in the forward pass. The result is the same.
enum class Division { automatic, planes, images };

struct MemoryLimit {
  double bytes = 0;       ///< For this rank; 0 stands for all of the machine's.
  int ranks_on_node = 1;  ///< For messages.
};

/// What a call may use, and how it answers to its caller. Calls with contexts of their own share nothing, so several
/// may run at once. The default is one silent process on OpenMP's usual threads.
struct Context {
  Group group;
  int threads = 0;  ///< 0 takes OpenMP's setting.
  Division division = Division::automatic;
  MemoryLimit memory;
  std::shared_ptr<Log> log;  ///< Optional.
  /// Optional. Once it returns true, the call soon throws Stopped. It is asked often, on the calling thread.
  std::function<bool()> cancelled;

  void note(std::string_view line) const;
  void warn(std::string_view line) const;
  void describe_input(std::string_view topic, std::string_view line) const;
  /// Ranks must agree before they stop, so with several this belongs inside `Group::together`.
  void stop_if_cancelled() const;

  Context with_group(Group other) const;
  /// For work that this rank does by itself.
  Context alone() const { return with_group({}); }
  Context silent() const;
};

/// Tells the context's log how far long work has come.
class Progress {
 public:
  /// `done` items were finished earlier.
  Progress(const Context& context, const std::string& title, size_t total, size_t done = 0);
  void advance(size_t items);

 private:
  size_t done_;
  Log::ProgressBar bar_;
};

}  // namespace hfm
