#include "hfm/measure/roc.h"

#include <algorithm>

namespace hfm {

double roc_area(std::span<const float> positives, std::vector<float> negatives) {
  std::ranges::sort(negatives);
  double wins = 0;
  for (const float score : positives) {
    const auto [first, last] = std::equal_range(negatives.begin(), negatives.end(), score);
    wins += double(first - negatives.begin()) + double(last - first) / 2;
  }
  return wins / double(positives.size()) / double(negatives.size());
}

}  // namespace hfm
