#pragma once

#include <cstddef>

namespace hfm {

/// Asks for huge pages under memory that is still untouched. The kernel maps them far faster than small ones.
void advise_huge_pages(void* memory, size_t bytes);

}  // namespace hfm
