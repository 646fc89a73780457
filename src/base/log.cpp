#include "base/log.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <utility>

#include "base/text.h"

namespace hfm {
namespace {

std::atomic<int> quiet_depth = 0;

bool on_terminal() { return ::isatty(STDERR_FILENO) != 0; }

/// Wipes a line of progress, where there can be one.
std::string_view line_start() { return on_terminal() ? "\r\033[K" : ""; }

// Not fmt::print, which throws when the log's disk is full.
void write_to_log(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

std::string_view version() { return HFM_VERSION; }

void note(std::string_view line) {
  if (quiet_depth == 0) write_to_log(fmt::format("{}{}\n", line_start(), printable(line)));
}

Quiet::Quiet() { ++quiet_depth; }
Quiet::~Quiet() { --quiet_depth; }

std::string printable(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    const bool control = static_cast<unsigned char>(letter) < ' ' || letter == 127;
    out += control ? fmt::format("\\x{:02x}", int(letter)) : std::string(1, letter);
  }
  return out;
}

Progress::Progress(std::string title, size_t total, size_t done)
    : title_(std::move(title)), total_(total), done_before_(done), done_(done), shown_(quiet_depth == 0) {}

Progress::~Progress() {
  if (line_open_) write_to_log(std::string(line_start()));
}

void Progress::advance(size_t items) {
  done_ += items;
  const double elapsed = clock_.seconds();
  if (!shown_ || elapsed < next_report_ || done_ >= total_ || done_ == done_before_) return;
  const double left = elapsed * double(total_ - done_) / double(done_ - done_before_);
  line_open_ = on_terminal();
  write_to_log(fmt::format("{}{}: {} of {} ({}%), about {} left{}", line_start(), title_, done_, total_,
                           100 * done_ / total_, duration_text(left), line_open_ ? "" : "\n"));
  // A log file gets ever fewer lines.
  next_report_ = elapsed + (line_open_ ? 0.25 : std::clamp(elapsed, 5.0, 300.0));
}

}  // namespace hfm
