#include "hfm/files/resource_limits.h"

#include <sys/resource.h>
#include <unistd.h>
#include <algorithm>
#include <cmath>
#include <fstream>
#include <functional>
#include <string>

#include "hfm/files/files.h"

namespace hfm {
namespace {

/// The word at this place in a file, if it is a positive number. Control groups write "max" or -1 for no limit.
double limit_in(const Path& file, int place = 0) {
  std::ifstream text(file);
  std::string word;
  for (int skipped = 0; skipped <= place; ++skipped) text >> word;
  const double limit = parse_number(word).value_or(0);
  return limit > 0 ? limit : HUGE_VAL;
}

/// The least that `read` gives for the folders of this process's control groups and of those above them, in version 1
/// and version 2.
double least_in_control_groups(const std::string& controller, const std::function<double(const Path&)>& read) {
  double least = HUGE_VAL;
  std::ifstream lines("/proc/self/cgroup");
  for (std::string number, names, path;
       std::getline(lines, number, ':') && std::getline(lines, names, ':') && std::getline(lines, path);) {
    if (!names.empty() && (',' + names + ',').find(',' + controller + ',') == std::string::npos) continue;
    for (Path group = path;; group = group.parent_path()) {
      least = std::min(least, read(Path("/sys/fs/cgroup") / names / group.relative_path()));
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

double page_bytes() { return double(::sysconf(_SC_PAGESIZE)); }

}  // namespace

MemoryLimit memory_limit(int ranks_on_node) {
  const double granted = least_in_control_groups("memory", [](const Path& group) {
    return std::min(limit_in(group / "memory.max"), limit_in(group / "memory.limit_in_bytes"));
  });
  const double node = std::min(granted, double(::sysconf(_SC_PHYS_PAGES)) * page_bytes());
  return {std::min(node / ranks_on_node, address_space_left()), ranks_on_node};
}

double address_space_left() {
  constexpr int kAllPages = 0, kDataPages = 5;
  double least = HUGE_VAL;
  for (const auto& [resource, field] : {std::pair(RLIMIT_AS, kAllPages), std::pair(RLIMIT_DATA, kDataPages)}) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      least = std::min(least, double(limit.rlim_cur) - limit_in("/proc/self/statm", field) * page_bytes());
    }
  }
  return least;
}

double processor_quota() {
  return least_in_control_groups("cpu", [](const Path& group) {
    const double quota = std::min(limit_in(group / "cpu.max"), limit_in(group / "cpu.cfs_quota_us"));
    if (std::isinf(quota)) return quota;
    return quota / std::min(limit_in(group / "cpu.max", 1), limit_in(group / "cpu.cfs_period_us"));
  });
}

}  // namespace hfm
