#include "hfm/base/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

#include "hfm/base/digest.h"

namespace hfm {

Random::Random(uint64_t seed, std::string_view purpose, uint64_t item)
    : state_(Digest().add(seed).add(purpose).add(item).low()) {}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

std::vector<size_t> Random::sample(size_t count, size_t limit) {
  // Floyd's algorithm, whose memory does not grow with the limit.
  std::set<size_t> chosen;
  for (size_t top = limit - std::min(count, limit); top < limit; ++top) {
    if (!chosen.insert(below(top + 1)).second) chosen.insert(top);
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace hfm
