#include <algorithm>
#include <cmath>

#include "hfm/box_kernels/box_pooling.h"

namespace hfm {

TriangularBins::TriangularBins(double origin, double step, int begin, int end, int length) {
  const double reach = std::max(step, 1.0);
  bins.reserve(size_t(end - begin));
  weights.reserve(size_t(end - begin) * size_t(std::min<double>(2 * reach + 1, length)));
  for (int index = begin; index < end; ++index) {
    const double peak = origin + index * step;
    const int first = int(std::ceil(peak - reach)), last = int(std::floor(peak + reach));
    const auto height = [&](int position) { return reach - std::abs(position - peak); };
    double total = 0;
    for (int position = first; position <= last; ++position) total += height(position);
    Bin bin{std::clamp(first, 0, length), 0, weights.size()};
    // Rounding the running sum keeps the total exact.
    const double unit = kTotalWeight / total;
    double sum = 0.5;
    for (int position = first; position <= std::min(last, length - 1); ++position) {
      const int before = int(sum);
      sum += height(position) * unit;
      if (position >= 0) weights.push_back(uint16_t(int(sum) - before));
    }
    bin.count = int(weights.size() - bin.offset);
    bins.push_back(bin);
  }
}

}  // namespace hfm
