#include "hfm/measure/reliability.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/features.h"

namespace hfm {

Reliability reliability_of(std::vector<std::pair<float, bool>> answers) {
  const size_t bins = std::min(answers.size(), size_t{10});
  std::ranges::stable_sort(answers, {}, &std::pair<float, bool>::first);
  Reliability result;
  for (size_t bin = 0; bin < bins; ++bin) {
    const Range range = share_of(answers.size(), bin, bins);
    double expected = 0, right = 0;
    for (const auto& [probability, is_right] : std::span(answers).subspan(range.begin, range.size())) {
      expected += probability;
      right += is_right ? 1 : 0;
    }
    result.probabilities.push_back(expected / double(range.size()));
    result.accuracies.push_back(right / double(range.size()));
    result.error += std::abs(expected - right) / double(answers.size());
  }
  return result;
}

}  // namespace hfm
