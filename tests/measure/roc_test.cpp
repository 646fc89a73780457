#include "hfm/measure/roc.h"

#include "hfm/base/random.h"
#include "support/testing.h"

namespace hfm {
namespace {

TEST(Roc, IsTheShareOfPairsInOrder) {
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Random random(seed, "roc");
    std::vector<float> positives(1 + random.below(9));
    std::vector<float> negatives(1 + random.below(9));
    for (float& score : positives) score = float(random.below(6));
    for (float& score : negatives) score = float(random.below(4));
    double wins = 0;
    for (const float a : positives) {
      for (const float b : negatives) wins += a > b ? 1 : a == b ? 0.5 : 0;
    }
    EXPECT_NEAR(roc_area(positives, negatives), wins / double(positives.size() * negatives.size()), 1e-12);
  }
}

}  // namespace
}  // namespace hfm
