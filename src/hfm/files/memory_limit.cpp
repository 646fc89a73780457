#include "hfm/files/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "hfm/files/files.h"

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

double node_memory() {
  double least = double(::sysconf(_SC_PHYS_PAGES)) * double(::sysconf(_SC_PAGESIZE));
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

MemoryLimit memory_limit(int ranks_on_node) {
  rlimit own{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &own);
  return {std::min(node_memory() / ranks_on_node, double(own.rlim_cur)), ranks_on_node};
}

}  // namespace hfm
