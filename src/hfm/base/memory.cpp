#include "hfm/base/memory.h"

#include <sys/mman.h>
#include <memory>

namespace hfm {

void advise_huge_pages(void* memory, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) == nullptr) return;
  ::madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace hfm
