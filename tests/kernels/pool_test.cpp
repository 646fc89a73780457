#include "hfm/kernels/pool.h"

#include <cmath>

#include "hfm/base/random.h"
#include "support/testing.h"

namespace hfm {
namespace {

/// Gaussians that stand `ratio` inputs apart.
PoolAxis gaussians(int inputs, int outputs, double ratio, double sigma) {
  PoolAxis axis;
  for (int output = 0; output < outputs; ++output) {
    const double centre = output * ratio, radius = 3 * sigma - 0.5;
    const Range span{size_t(std::max(0.0, std::ceil(centre - radius))),
                     size_t(std::min<double>(inputs, std::floor(centre + radius) + 1))};
    axis.spans.push_back(span);
    std::vector<double>& weights = axis.weights.emplace_back();
    for (size_t cell = span.begin; cell < span.end; ++cell) {
      weights.push_back(std::exp(-std::pow((double(cell) - centre) / sigma, 2) / 2));
    }
  }
  return axis;
}

/// Planes of random bits, with noise beyond each row too.
struct BitPlanes {
  size_t planes;
  PoolStrides strides;
  Buffer<uint16_t> words;

  BitPlanes(Random& random, int height, int width) : planes(16 + random.below(30)) {
    strides.in_row = size_t(width) + random.below(5);
    strides.in_plane = strides.in_row * size_t(height) + 64;
    words.resize(3 * strides.in_plane);
    for (uint16_t& word : words) word = uint16_t(random.below(65536) & random.below(65536));
  }

  /// In two shares, as threads would.
  std::vector<uint8_t> pooled(const BitPooling& plan, size_t cut) const {
    const PoolStrides used{strides.in_row, strides.in_plane, plan.width, plan.width * plan.height};
    std::vector<uint8_t> out(planes * used.out_plane);
    pool_bits(plan, words.data(), used, {cut, planes}, out.data());
    pool_bits(plan, words.data(), used, {0, cut}, out.data());
    return out;
  }
};

TEST(PoolIsa, CountsGiveTheBytesOfSums) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed, "counts");
    const int height = 3 + int(random.below(20)), width = 3 + int(random.below(80));
    const double sigma = random.uniform(0.5, 0.83);
    const PoolAxis rows = gaussians(height, height, 1, sigma), columns = gaussians(width, width, 1, sigma);
    const BitPlanes bits(random, height, width);
    const BitPooling by_counts(rows, columns, sigma, width, 1);
    // One more row of outputs rules the counts out.
    const BitPooling by_sums(gaussians(height, height + 1, 1, sigma), columns, sigma, width, 1);
    ASSERT_TRUE(!by_counts.sum_for_counts.empty() && by_sums.sum_for_counts.empty());
    const std::vector<uint8_t> counted = bits.pooled(by_counts, kPlanesAtOnce * random.below(4));
    const std::vector<uint8_t> summed = bits.pooled(by_sums, 0);
    const size_t cells = size_t(height) * size_t(width);
    for (size_t at = 0; at < counted.size(); ++at) ASSERT_EQ(counted[at], summed[at + at / cells * width]) << seed;
  }
}

TEST(PoolIsa, PlanesInLanesGiveTheBytesOfRowsInLanes) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed, "lanes");
    const int height = 7 + int(random.below(30)), width = 7 + int(random.below(80));
    const double ratio = random.uniform(3, 7), sigma = random.uniform(0.5, 3.5);
    const PoolAxis rows = gaussians(height, int(height / ratio), ratio, sigma);
    const PoolAxis columns = gaussians(width, int(width / ratio), ratio, sigma);
    const BitPlanes bits(random, height, width);
    const BitPooling many(rows, columns, sigma, width, 16), few(rows, columns, sigma, width, 1);
    ASSERT_TRUE(!many.pair_spans.empty() && few.pair_spans.empty());
    EXPECT_EQ(bits.pooled(many, kPlanesAtOnce * random.below(4)), bits.pooled(few, 0)) << seed;
  }
}

}  // namespace
}  // namespace hfm
