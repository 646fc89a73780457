#include "base/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace hfm {
namespace {

/// The least limit of a control group and of those above it.
double group_limit(const Path& mount, Path group, const char* file) {
  double least = std::numeric_limits<double>::infinity();
  for (;; group = group.parent_path()) {
    if (double limit = 0; std::ifstream(mount / group.relative_path() / file) >> limit) least = std::min(least, limit);
    if (!group.has_relative_path()) return least;
  }
}

double find_memory_limit() {
  double least = double(::sysconf(_SC_PHYS_PAGES)) * double(::sysconf(_SC_PAGESIZE));
  if (rlimit limit{}; ::getrlimit(RLIMIT_AS, &limit) == 0) least = std::min(least, double(limit.rlim_cur));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const Path group = line.substr(line.rfind(':') + 1);
    if (line.starts_with("0::")) least = std::min(least, group_limit("/sys/fs/cgroup", group, "memory.max"));
    if (line.find(":memory:") != std::string::npos) {
      least = std::min(least, group_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

}  // namespace

double memory_limit() {
  static const double limit = find_memory_limit();
  return limit;
}

void require_memory(double bytes, std::string_view work, std::string_view remedy) {
  if (bytes <= memory_limit()) return;
  refuse("{} needs {} of memory, but there is {}; {}", work, size_text(bytes), size_text(memory_limit()), remedy);
}

}  // namespace hfm
