#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace hfm {
namespace {

int ranks_on_node = 1;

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

void share_memory_among(int ranks) { ranks_on_node = ranks; }

double memory_limit() {
  static const double whole = node_memory();
  rlimit own{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &own);
  return std::min(whole / ranks_on_node, double(own.rlim_cur));
}

void require_memory(double bytes, std::string_view work, std::string_view remedy) {
  if (bytes <= memory_limit()) return;
  refuse("{} needs {} of memory, but there is {}{}; {}", work, size_text(bytes), size_text(memory_limit()),
         ranks_on_node == 1
             ? ""
             : fmt::format(" for each of the node's {} ranks (fewer ranks with more threads get more)", ranks_on_node),
         remedy);
}

void advise_huge_pages(void* memory, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) == nullptr) return;
  ::madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void keep_freed_memory(double bytes) {
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, int(std::min<double>(bytes, std::numeric_limits<int>::max())));
}

}  // namespace hfm
