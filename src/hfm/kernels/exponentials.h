#pragma once

#include <span>

namespace hfm {

/// Writes exp(rate × value) for each value, where that exponent is not positive. Results below 1e-26 become 0, since
/// their products could be denormal, and slow.
void exponentials(std::span<const double> values, double rate, float* out);

}  // namespace hfm
