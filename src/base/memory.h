#pragma once

#include <string_view>

namespace hfm {

/// The bytes that this process may use: the least of the machine's memory, its control group's limit (which is how
/// Slurm and containers set one) and `ulimit -v`.
double memory_limit();

/// Refuses work that cannot fit. `remedy` names the setting to change.
void require_memory(double bytes, std::string_view work, std::string_view remedy);

}  // namespace hfm
