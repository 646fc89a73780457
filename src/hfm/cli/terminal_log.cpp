#include "hfm/cli/terminal_log.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "hfm/base/stopwatch.h"
#include "hfm/base/text.h"

namespace hfm::cli {
namespace {

bool on_terminal() { return ::isatty(STDERR_FILENO) != 0; }

/// Wipes a line of progress, where there can be one.
std::string_view line_start() { return on_terminal() ? "\r\033[K" : ""; }

// Not fmt::print, which throws when the log's disk is full.
void write_to_log(const std::string& text) { std::fputs(text.c_str(), stderr); }

class ProgressLine {
 public:
  ProgressLine(std::string title, size_t total, size_t done)
      : title_(std::move(title)), total_(total), done_before_(done) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (line_open_) write_to_log(std::string(line_start()));
  }

  void show(size_t done) {
    const double elapsed = clock_.seconds();
    if (elapsed < next_report_ || done >= total_ || done == done_before_) return;
    const double left = elapsed * double(total_ - done) / double(done - done_before_);
    line_open_ = on_terminal();
    write_to_log(fmt::format("{}{}: {} of {} ({}%), about {} left{}", line_start(), title_, done, total_,
                             100 * done / total_, duration_text(left), line_open_ ? "" : "\n"));
    // A log file gets ever fewer lines.
    next_report_ = elapsed + (line_open_ ? 0.25 : std::clamp(elapsed, 5.0, 300.0));
  }

 private:
  std::string title_;
  size_t total_, done_before_;
  Stopwatch clock_;
  double next_report_ = 2;
  bool line_open_ = false;
};

}  // namespace

std::string with_options(std::string message, const Command& command) {
  for (const Option& option : command.all_options()) {
    if (!option.name.starts_with("--")) continue;
    std::string name = '`' + option.name.substr(2) + '`';
    std::ranges::replace(name, '-', '_');
    for (size_t at = 0; (at = message.find(name, at)) != std::string::npos;) {
      message.replace(at, name.size(), option.name);
    }
  }
  return message;
}

void TerminalLog::note(std::string_view line) {
  if (is_root_) warn(line);
}

void TerminalLog::warn(std::string_view line) {
  write_to_log(fmt::format("{}{}\n", line_start(), printable(with_options(std::string(line), command_))));
}

void TerminalLog::describe_input(std::string_view topic, std::string_view line) {
  input_[std::string(topic)].push_back(with_options(std::string(line), command_));
  note(line);
}

Log::ProgressBar TerminalLog::start_progress(const std::string& title, size_t total, size_t done) {
  if (!is_root_) return {};
  return [line = std::make_shared<ProgressLine>(title, total, done)](size_t now) { line->show(now); };
}

}  // namespace hfm::cli
