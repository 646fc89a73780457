#include "hfm/learn/learn.h"

#include <cmath>
#include <numeric>

#include "hfm/learn/nmfsc.h"
#include "hfm/learn/sparseness.h"
#include "hfm/parallel/threads.h"
#include "support/testing.h"

namespace hfm {
namespace {

double sum_of(std::span<const float> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

double dot_of(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double sparseness_of(std::span<const float> values) {
  const double root = std::sqrt(double(values.size()));
  return (root - sum_of(values) / std::sqrt(dot_of(values, values))) / (root - 1);
}

/// Hoyer's projection, step by step as he gives it.
std::vector<double> literal_projection(std::vector<double> s, double l1, double l2) {
  std::vector<bool> pinned(s.size());
  for (;;) {
    const auto free = double(std::count(pinned.begin(), pinned.end(), false));
    const double shift = (l1 - std::accumulate(s.begin(), s.end(), 0.0)) / free, centre = l1 / free;
    double spread = 0;
    for (size_t i = 0; i < s.size(); ++i) spread += pinned[i] ? 0 : std::pow((s[i] += shift) - centre, 2);
    const double gain = std::sqrt((l2 * l2 - free * centre * centre) / spread);
    for (size_t i = 0; i < s.size(); ++i) s[i] = pinned[i] ? 0 : centre + gain * (s[i] - centre);
    if (std::ranges::min(s) >= 0) return s;
    for (size_t i = 0; i < s.size(); ++i) {
      if (s[i] < 0) pinned[i] = true, s[i] = 0;
    }
  }
}

Features noise_planes(Shape shape, size_t rows) {
  Features planes(shape, Encoding::activity, rows);
  Random random(1, "planes");
  for (uint8_t& cell : planes.bytes) cell = uint8_t(random.below(128));
  return planes;
}

TEST(Projection, AgreesWithTheLiteralMethod) {
  for (uint64_t trial = 0; trial < 200; ++trial) {
    Random random(trial, "projection");
    std::vector<float> values(2 + random.below(300));
    for (float& value : values) value = float(random.normal());
    const double sparseness = random.uniform(0.05, 0.95), root = std::sqrt(double(values.size()));
    const auto expected = literal_projection({values.begin(), values.end()}, 2 * (root - (root - 1) * sparseness), 2);
    project_to_sparseness(values, 2, sparseness);
    for (size_t i = 0; i < values.size(); ++i) ASSERT_NEAR(values[i], expected[i], 1e-4) << trial;
  }
}

TEST(Projection, CopesWithEqualValuesAndTheExtremes) {
  for (const double sparseness : {0.0, 0.5, 0.9, 1.0}) {
    for (std::vector<float> values : {std::vector<float>(20, 0), std::vector<float>(20, 3), {1, 1, 1, 0, 0, 0, 0, 0}}) {
      project_to_sparseness(values, 1, sparseness);
      EXPECT_NEAR(dot_of(values, values), 1, 1e-4);
      EXPECT_NEAR(sparseness_of(values), sparseness, 1e-3);
    }
  }
}

TEST(Nmfsc, RecoversPlantedPartsUnderEveryConstraint) {
  constexpr size_t kParts = 4, kWidth = 6, kLength = kParts * kWidth, kColumns = 600;
  Random random(1, "parts");
  std::vector<float> v(kLength * kColumns), first_use;
  for (size_t column = 0; column < kColumns; ++column) {
    for (size_t part = 0; part < kParts; ++part) {
      const auto use = float(random.below(3) == 0 ? random.below(128) : 0);
      std::fill_n(v.data() + column * kLength + part * kWidth, kWidth, use);
      if (part == 0) first_use.push_back(use);
    }
  }
  const std::vector<uint8_t> bytes(v.begin(), v.end());
  const double total = dot_of(v, v) / 127 / 127;
  const double planted = (std::sqrt(kLength) - std::sqrt(kWidth)) / (std::sqrt(kLength) - 1);
  for (const Sparse sparse : {Sparse::w, Sparse::h, Sparse::both, Sparse::neither}) {
    const LearnSettings settings{
        .rounds = 300, .sparse = sparse, .sparseness_w = planted, .sparseness_h = sparseness_of(first_use)};
    const Factors factors = nmfsc({bytes.data(), Element::uint7, kColumns, kLength}, kParts, settings, random);
    double error = 0;
    for (size_t cell = 0; cell < v.size(); ++cell) {
      double rest = v[cell] / 127;
      for (size_t k = 0; k < kParts; ++k)
        rest -= factors.w[k * kLength + cell % kLength] * factors.h[k * kColumns + cell / kLength];
      error += rest * rest / total;
    }
    EXPECT_LT(error, 0.02) << int(sparse);
    if (sparse == Sparse::w || sparse == Sparse::both) {
      EXPECT_NEAR(sparseness_of({factors.w.data(), kLength}), planted, 1e-3);
    }
    if (sparse == Sparse::h || sparse == Sparse::both) {
      EXPECT_NEAR(sparseness_of({factors.h.data(), kColumns}), settings.sparseness_h, 1e-3);
    }
  }
}

TEST(LearnProfiles, HaveUnitNormAndInTheFirstLayerNoMean) {
  const Features input = noise_planes({3, 4, 12}, 5);
  for (const ProfileKind kind : {ProfileKind::nmfsc, ProfileKind::gabor, ProfileKind::random}) {
    const Profiles profiles =
        learn_profiles({.planes = 5, .profiles = kind}, 1, {.patches = 300, .rounds = 10}, input, 1);
    ASSERT_EQ(profiles.shape, (Shape{3, 5, 5}));
    for (int index = 0; index < 5; ++index) {
      const std::span<const float> profile(profiles.profile(index), 75);
      EXPECT_NEAR(dot_of(profile, profile), 1, 1e-5);
      EXPECT_NEAR(sum_of(profile), 0, 1e-5);
    }
  }
}

TEST(LearnProfiles, GaborsAreEvenOrOddAndTurn) {
  const Features input({1, 8, 8}, Encoding::pixel, 0);
  for (const Phase phase : {Phase::even, Phase::odd}) {
    const Profiles gabors =
        learn_profiles({.planes = 4, .profiles = ProfileKind::gabor, .cell = Cell::abs}, 1, {.phase = phase}, input, 1);
    for (size_t cell = 0; cell < 25; ++cell) {
      EXPECT_NEAR(gabors.profile(1)[cell], (phase == Phase::even ? 1 : -1) * double(gabors.profile(1)[24 - cell]),
                  1e-6);
      EXPECT_NEAR(gabors.profile(0)[cell], gabors.profile(2)[cell % 5 * 5 + cell / 5], 1e-6);
    }
  }
}

TEST(LearnProfilesIsa, AreTheSameForAnyNumberOfThreads) {
  const Features input = noise_planes({6, 16, 16}, 10);
  for (const int patches : {200, 1500}) {
    std::vector<std::vector<float>> results;
    for (const int threads : {1, 2, 3}) {
      run_apart({.threads = threads}, [&] {
        results.push_back(learn_profiles({.planes = 32}, 2, {.patches = patches, .rounds = 8}, input, 1).weights);
      });
    }
    EXPECT_EQ(results[0], results[1]);
    EXPECT_EQ(results[0], results[2]);
  }
}

TEST(LearnProfilesRanks, AreTheSameAsOnOneRank) {
  const Features input = noise_planes({2, 16, 16}, 10);
  // One block, fewer blocks than ranks, more, and so many patches that their products pass 32 bits.
  for (const int patches : {200, 500, 1500, 70000}) {
    for (const Sparse sparse : {Sparse::w, Sparse::h}) {
      const LayerSettings layer{.planes = 7, .size = 3};
      const LearnSettings learn{.patches = patches, .rounds = 3, .sparse = sparse};
      EXPECT_EQ(learn_profiles(layer, 2, learn, input, 1).weights,
                learn_profiles(layer, 2, learn, input, 1, mpi_world()).weights);
    }
  }
}

TEST(Nmfsc, RecoversAConstantMatrixWhoseProductsPass32Bits) {
  constexpr size_t kLength = 2, kColumns = 140000;
  const std::vector<uint8_t> bytes(kLength * kColumns, 127);
  Random random(1, "constant");
  const Factors factors =
      nmfsc({bytes.data(), Element::uint7, kColumns, kLength}, 1, {.rounds = 3, .sparse = Sparse::neither}, random);
  EXPECT_NEAR(factors.w.back() * factors.h.back(), 1, 0.01);
}

TEST(LearnProfiles, RefuseBlankInput) {
  Features blank({1, 8, 8}, Encoding::pixel, 2);
  std::ranges::fill(blank.bytes, 77);
  EXPECT_THAT(refusal([&] { learn_profiles({}, 1, {}, blank, 1); }), HasSubstr("blank"));
}

}  // namespace
}  // namespace hfm
