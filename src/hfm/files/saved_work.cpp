#include "hfm/files/saved_work.h"

#include <atomic>
#include <fstream>
#include <utility>

namespace hfm {
namespace {

std::atomic<bool> work_is_saved = false;
Path saved_work_marker;

}  // namespace

void record_saved_work() {
  if (!work_is_saved.exchange(true) && !saved_work_marker.empty()) std::ofstream(saved_work_marker).close();
}

bool has_saved_work() { return work_is_saved; }

void mark_saved_work_with(Path file) { saved_work_marker = std::move(file); }

}  // namespace hfm
