#pragma once

#include <cstddef>
#include <string_view>

namespace hfm {

/// Tells how many ranks share this node's memory.
void share_memory_among(int ranks);

/// The bytes that this process may use: its share of the machine's memory, or of its control group's limit (which is
/// how Slurm and containers set one), and no more than `ulimit -v`.
double memory_limit();

/// Refuses work that cannot fit. `remedy` names the setting to change.
void require_memory(double bytes, std::string_view work, std::string_view remedy);

/// Asks for huge pages under memory that is still untouched. The kernel maps them far faster than small ones.
void advise_huge_pages(void* memory, size_t bytes);

/// Makes malloc keep up to `bytes` of freed memory, for work that needs the same large buffers again and again: the
/// kernel would map and clear them afresh each time.
void keep_freed_memory(double bytes);

}  // namespace hfm
