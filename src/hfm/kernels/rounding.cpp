#include "hfm/kernels/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hfm/base/error.h"

namespace hfm {
namespace {

constexpr int kByteLevels = 127;
constexpr int kCoarsestLevels = kByteLevels / 2;

void round_keeping_sum(std::span<const float> weights, double step, std::span<int> out) {
  std::vector<double> loss(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    out[i] = int(std::lround(weights[i] / step));
    loss[i] = weights[i] / step - out[i];
  }
  const long missing = std::lround(std::accumulate(loss.begin(), loss.end(), 0.0));
  const int direction = missing > 0 ? 1 : -1;
  for (long left = std::labs(missing); left > 0; --left) {
    const auto worst = direction > 0 ? std::ranges::max_element(loss) : std::ranges::min_element(loss);
    out[size_t(worst - loss.begin())] += direction;
    *worst -= direction;
  }
}

bool has_levels(std::span<const float> profile, double largest, double levels) {
  constexpr double kFloatError = 2e-7;
  return std::ranges::all_of(profile, [&](float weight) {
    const double steps = weight / largest * levels;
    return std::abs(steps - std::round(steps)) <= kFloatError * levels;
  });
}

}  // namespace

double largest_weight(std::span<const float> profile) {
  float largest = 1e-30F;
  for (const float weight : profile) {
    if (!std::isfinite(weight)) refuse("a profile holds a weight that is not a number");
    largest = std::max(largest, std::abs(weight));
  }
  return largest;
}

std::vector<int> round_profile(Shape shape, std::span<float> profile, double largest, double levels) {
  const double step = largest / levels;
  std::vector<int> steps(profile.size());
  for (size_t at = 0; at < shape.cells(); at += shape.plane_cells()) {
    round_keeping_sum(profile.subspan(at, shape.plane_cells()), step,
                      std::span(steps).subspan(at, shape.plane_cells()));
  }
  std::ranges::transform(steps, profile.begin(), [step](int count) { return float(count * step); });
  return steps;
}

double levels_of(std::span<const float> profile, double largest, double finest) {
  if (has_levels(profile, largest, finest)) return finest;
  for (int levels = kCoarsestLevels; levels <= kByteLevels && levels < finest; ++levels) {
    if (has_levels(profile, largest, levels)) return levels;
  }
  return finest;
}

int widest_gap_in_columns(Shape shape, std::span<const int> weights) {
  int widest = 0;
  for (size_t plane = 0; plane < weights.size(); plane += shape.plane_cells()) {
    for (size_t top = plane; top < plane + size_t(shape.width); ++top) {
      int least = weights[top];
      int most = least;
      for (size_t at = top; at < plane + shape.plane_cells(); at += size_t(shape.width)) {
        least = std::min(least, weights[at]);
        most = std::max(most, weights[at]);
      }
      widest = std::max(widest, most - least);
    }
  }
  return widest;
}

void coarsen_profile(Shape shape, std::span<float> profile, Encoding input) {
  const auto [least, most] = std::ranges::minmax(profile);
  const double largest = std::max(-least, most);
  if (input == Encoding::real || largest == 0) return;
  std::vector<float> rounded;
  for (int levels = kByteLevels;;) {
    rounded.assign(profile.begin(), profile.end());
    const int gap = widest_gap_in_columns(shape, round_profile(shape, rounded, largest, levels));
    if (input == Encoding::pixel || gap <= kByteLevels) break;
    levels = levels * kByteLevels / gap;
  }
  std::ranges::copy(rounded, profile.begin());
}

}  // namespace hfm
