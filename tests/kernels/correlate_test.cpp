#include "hfm/kernels/correlate.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "hfm/base/random.h"
#include "hfm/kernels/isa.h"
#include "hfm/kernels/rounding.h"
#include "support/testing.h"

namespace hfm {
namespace {

int from_one_to(Random& random, size_t most) { return 1 + int(random.below(most)); }

/// Profiles and an input on which they fit `height` × `width` times.
struct Problem {
  Shape shape, input;
  int count, height, width;
  Encoding encoding;
  std::vector<float> weights;
  std::vector<uint8_t> cells;

  /// With `extreme`, cells and weights are as large as they can be, to provoke any overflow.
  Problem(Random& random, bool extreme, bool coarse)
      : shape{from_one_to(random, 9), from_one_to(random, 9), from_one_to(random, 7)},
        count(from_one_to(random, random.below(2) == 0 ? 7 : 27)),
        height(from_one_to(random, 21)),
        width(from_one_to(random, 70)),
        encoding(random.below(3) == 0 ? Encoding::pixel : Encoding::activity),
        weights(size_t(count) * shape.cells()) {
    input = {shape.planes, height + shape.height - 1, width + shape.width - 1};
    const size_t top = encoding == Encoding::pixel ? 255 : 127;
    for (size_t i = 0; i < input.cells(); ++i) {
      cells.push_back(uint8_t(extreme ? (random.below(8) == 0 ? 0 : top) : random.below(top + 1)));
    }
    for (size_t first = 0; first < weights.size(); first += shape.cells()) {
      const std::span<float> profile(&weights[first], shape.cells());
      const double rising = random.uniform(-0.5, 1.5);
      for (float& weight : profile)
        weight = extreme ? (random.uniform(0, 1) < rising ? 1 : -1) : float(random.normal());
      if (coarse) coarsen_profile(shape, profile, encoding);
    }
  }

  double response(int profile, int y, int x) const {
    double sum = 0;
    const float* weight = &weights[size_t(profile) * shape.cells()];
    for (int plane = 0; plane < shape.planes; ++plane) {
      for (int row = 0; row < shape.height; ++row) {
        const uint8_t* cell = &cells[(size_t(plane) * input.height + y + row) * input.width + x];
        for (int column = 0; column < shape.width; ++column) sum += double(*weight++) * cell[column];
      }
    }
    return sum * scale_of(encoding);
  }

  std::vector<float> responses(Filters filters, const Cover& cover) const {
    filters.covers = {cover};
    const Correlation plan(filters, {}, height, width);
    Buffer<int32_t> packed_planes;
    pack_input(plan, {cells.data(), input, size_t(input.width), input.plane_cells()}, 0, 0, packed_planes);
    Buffer<float> planes(size_t(count) * plan.plane_size);
    correlate_to_planes(plan, packed_planes.data(), {0, plan.spot_groups()}, planes.data());
    std::vector<float> dense;
    for (size_t row = 0; row < size_t(count) * height; ++row) {
      const float* first = &planes[row / height * plan.plane_size + row % height * plan.out_stride];
      dense.insert(dense.end(), first, first + width);
    }
    return dense;
  }
};

TEST(CorrelateIsa, EveryCoverGivesTheSameSums) {
  std::set<std::pair<int, bool>> kinds;
  for (uint64_t seed = 0; seed < 160; ++seed) {
    Random random(seed, "covers");
    Problem problem(random, seed % 2 == 0, seed % 4 < 2);
    const Filters filters(problem.shape, problem.weights, {}, Cell::linear, problem.encoding, 1);
    const std::vector<float> plain = problem.responses(filters, filters.covers.front());
    for (int trial = 0; trial < 50; ++trial) {
      const auto at = int(random.below(plain.size()));
      const int row = at / problem.width;
      ASSERT_NEAR(plain[size_t(at)], problem.response(row / problem.height, row % problem.height, at % problem.width),
                  1e-4)
          << seed;
    }
    for (const Cover& cover : filters.covers) {
      ASSERT_EQ(problem.responses(filters, cover), plain) << seed;
      kinds.emplace(cover.parts, cover.slides());
    }
  }
  EXPECT_EQ(kinds.size(), has_byte_dots() ? 4 : 3);
}

TEST(CorrelateIsa, CoarseProfilesKeepTheirWeightsAndGetTheFastestCover) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed, "coarse");
    Problem problem(random, false, true);
    const std::vector<float> coarse = problem.weights;
    const Filters filters(problem.shape, problem.weights, {}, Cell::linear, problem.encoding, 1);
    EXPECT_THAT(problem.weights, testing::Pointwise(testing::FloatNear(1e-6F), coarse)) << seed;
    if (!has_byte_dots()) continue;
    EXPECT_EQ(filters.covers.front().parts, 4) << seed;
    if (problem.encoding == Encoding::activity) {
      EXPECT_EQ(filters.covers.back().parts, 4) << seed;
      EXPECT_EQ(filters.covers.back().slides(), problem.shape.height > 1) << seed;
    }
  }
}

TEST(Rounding, CoarseningCostsAtMostOneBitAndKeepsAMeanOfZero) {
  const Shape shape{1, 5, 5};
  for (uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed, "rounding");
    std::vector<float> fine(shape.cells());
    for (size_t i = 0; i < 12; ++i) fine[24 - i] = -(fine[i] = float(random.normal()));
    std::vector<float> coarse = fine;
    coarsen_profile(shape, coarse, Encoding::activity);
    EXPECT_THAT(coarse, testing::Pointwise(testing::FloatNear(std::ranges::max(fine) / 63), fine));
    EXPECT_NEAR(std::accumulate(coarse.begin(), coarse.end(), 0.0), 0, 1e-5);
  }
}

}  // namespace
}  // namespace hfm
