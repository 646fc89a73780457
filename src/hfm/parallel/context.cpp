#include "hfm/parallel/context.h"

#include <utility>

namespace hfm {

void Context::note(std::string_view line) const {
  if (log) log->note(line);
}

void Context::warn(std::string_view line) const {
  if (log) log->warn(line);
}

void Context::describe_input(std::string_view topic, std::string_view line) const {
  if (log) log->describe_input(topic, line);
}

void Context::stop_if_cancelled() const {
  if (cancelled && cancelled()) throw Stopped("cancelled");
}

Context Context::with_group(Group other) const {
  Context changed = *this;
  changed.group = std::move(other);
  return changed;
}

Context Context::silent() const {
  Context changed = *this;
  changed.log = nullptr;
  return changed;
}

Progress::Progress(const Context& context, const std::string& title, size_t total, size_t done)
    : done_(done), bar_(context.log ? context.log->start_progress(title, total, done) : nullptr) {}

void Progress::advance(size_t items) {
  done_ += items;
  if (bar_) bar_(done_);
}

}  // namespace hfm
