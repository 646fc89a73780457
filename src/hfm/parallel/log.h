#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace hfm {

/// Where a call says what it does. Lines may hold the user's text, unescaped. A call uses its log from one thread at a
/// time, but not always from the caller's.
class Log {
 public:
  /// It is told how many items are done. The work is over when it is destroyed.
  using ProgressBar = std::function<void(size_t done)>;

  Log() = default;
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  virtual ~Log() = default;

  /// Every rank makes the same notes, so a log shows those of the first alone.
  virtual void note(std::string_view line) = 0;
  /// Something went wrong on this rank, and the call goes on.
  virtual void warn(std::string_view line) { note(line); }
  /// How one side of the input was understood. `topic` is a short key, such as "labels" or "values".
  virtual void describe_input(std::string_view /*topic*/, std::string_view line) { note(line); }
  /// Empty if progress is not shown. `done` items were finished by an earlier run.
  virtual ProgressBar start_progress(const std::string& /*title*/, size_t /*total*/, size_t /*done*/) { return {}; }
};

}  // namespace hfm
