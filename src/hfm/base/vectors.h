#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace hfm {

inline void remove_mean(std::span<float> values) {
  const auto mean = float(std::accumulate(values.begin(), values.end(), 0.0) / double(values.size()));
  for (float& value : values) value -= mean;
}

/// Returns false, and changes nothing, if the values are all but 0.
inline bool to_unit_norm(std::span<float> values) {
  const double norm = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  if (!(norm > 1e-9)) return false;
  for (float& value : values) value = float(value / norm);
  return true;
}

/// Zero mean and unit norm, so that the dot product of two such is their correlation. Equal values all become 0.
inline void standardise(std::span<float> values) {
  remove_mean(values);
  if (!to_unit_norm(values)) std::ranges::fill(values, 0);
}

}  // namespace hfm
