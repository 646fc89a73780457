#include "measure/roc.h"

#include <algorithm>

namespace hfm {

double roc_area(std::span<const float> positives, std::vector<float> negatives) {
  std::ranges::sort(negatives);
  double wins = 0;
  for (const float score : positives) {
    const auto ties = std::ranges::equal_range(negatives, score);
    wins += double(ties.begin() - negatives.begin()) + double(ties.size()) / 2;
  }
  return wins / double(positives.size()) / double(negatives.size());
}

}  // namespace hfm
