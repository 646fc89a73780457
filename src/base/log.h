#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace hfm {

/// The release, such as "0.1.0".
std::string_view version();

/// Writes a line to standard error, unless this process is quiet.
void note(std::string_view line);

/// Silences notes and progress while it lives: on all ranks but the first, and inside a sweep's cells.
class Quiet {
 public:
  Quiet();
  ~Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
};

/// `text` with control characters escaped, so that a file's name cannot break a line or steer the terminal.
std::string printable(std::string_view text);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Shows how far long work has come, and the time left. Short work shows nothing.
class Progress {
 public:
  /// `done` items were finished earlier, and do not count towards the speed.
  Progress(std::string title, size_t total, size_t done = 0);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance(size_t items);

 private:
  std::string title_;
  size_t total_, done_before_, done_;
  bool shown_;
  Stopwatch clock_;
  double next_report_ = 2;
  bool line_open_ = false;
};

}  // namespace hfm
