#include "hfm/learn/sparseness.h"

#include <algorithm>
#include <cmath>

namespace hfm {

void project_to_sparseness(std::span<float> values, double norm, double sparseness) {
  const double root = std::sqrt(double(values.size())), l1 = norm * (root - (root - 1) * sparseness);
  // Each pass of Hoyer's method maps the values that are still free by v → centre + gain · (v − mean), and pins those
  // that turn negative. That keeps their order, so a rising cut on the original values says which are free.
  float cut = std::ranges::min(values);
  const float* data = values.data();
  for (;;) {
    double count = 0, sum = 0, squares = 0;
#pragma omp simd reduction(+ : count, sum, squares)
    for (size_t i = 0; i < values.size(); ++i) {
      const float is_free = data[i] >= cut ? 1.0F : 0.0F;
      const double value = data[i] * is_free;
      count += is_free;
      sum += value;
      squares += value * value;
    }
    const double mean = sum / count, spread = squares - sum * mean, centre = l1 / count;
    const double wanted = std::max(0.0, norm * norm - l1 * centre);
    if (spread <= 1e-12 * squares && wanted > 1e-9 * norm * norm) {
      // Equal values leave no direction in which to move, so the first ones are preferred.
      float rank = float(count);
      for (float& value : values) value = value >= cut ? rank-- : -1;
      cut = 0;
      continue;
    }
    const double gain = spread > 0 ? std::sqrt(wanted / spread) : 0;
    const float next_cut = gain > 0 ? std::min(float(mean - centre / gain), float(mean)) : cut;
    int pinned = 0;
    for (const float value : values) pinned += int(value >= cut) & int(value < next_cut);
    if (pinned == 0) {
      for (float& value : values) value = value >= cut ? std::max(0.0F, float(centre + gain * (value - mean))) : 0;
      return;
    }
    cut = next_cut;
  }
}

}  // namespace hfm
