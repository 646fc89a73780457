#include "hfm/annd/annd.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "hfm/base/random.h"
#include "hfm/data/vector_source.h"
#include "hfm/synth/toy.h"
#include "support/testing.h"

namespace hfm {
namespace {

AnndResult annd_of(const NumberTable& table, AnndSettings settings = {}, uint64_t seed = 1) {
  return annd(world_context(), Points(table_vectors("points", table)),
              {.settings = settings, .seed = seed, .details = true});
}

/// Points on a coarse grid, so that many distances are equal. Their classes lie `apart`, and are of unequal sizes.
NumberTable grid_points(size_t count, size_t dimensions, size_t levels, double step, double apart, uint64_t seed) {
  Random random(seed, "grid");
  NumberTable table{.columns = std::vector<std::string>(dimensions)};
  for (size_t row = 0; row < count; ++row) {
    const size_t label = row < 2 ? row : random.below(1 + random.below(3));
    table.labels.push_back(std::to_string(label));
    for (size_t i = 0; i < dimensions; ++i)
      table.values.push_back((double(random.below(levels)) + apart * double(label)) * step);
  }
  return table;
}

/// The accuracy over all points of a classifier with these nodes, which draws lots among equally near ones.
double nearest_node_accuracy(const NumberTable& table, const std::vector<size_t>& nodes) {
  const size_t dimensions = table.columns.size();
  double correct = 0;
  for (size_t point = 0; point < table.rows(); ++point) {
    double least = HUGE_VAL;
    double tied = 0;
    double agreeing = 0;
    for (const size_t node : nodes) {
      double distance = 0;
      for (size_t i = 0; i < dimensions; ++i) {
        distance += std::pow(table.values[point * dimensions + i] - table.values[node * dimensions + i], 2);
      }
      if (distance < least - 1e-9) least = distance, tied = agreeing = 0;
      if (distance > least + 1e-9) continue;
      ++tied;
      agreeing += table.labels[node] == table.labels[point] ? 1 : 0;
    }
    correct += agreeing / tied;
  }
  return correct / double(table.rows());
}

double annd_from_curve(const std::vector<double>& curve) {
  const double sum = std::accumulate(curve.begin(), curve.end(), 0.0);
  const double area = (sum - (curve.front() + curve.back()) / 2) / double(curve.size());
  return 2 * (1 - (area - curve.front()) / (1 - curve.front()));
}

TEST(AnndRanks, GivesTheWorkedExample) {
  const AnndResult result = annd_of({{"x"}, {0, 1, 2, 3, 3}, {"a", "a", "b", "b", "a"}});
  EXPECT_NEAR(result.annd.value, 1.908333, 1e-6);
  EXPECT_EQ(result.annd.low, result.annd.value);
  EXPECT_EQ(result.annd.high, result.annd.value);
}

TEST(AnndRanks, EqualsTheMeanOverAllSubsets) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const size_t count = 2 + seed % 9;
    const NumberTable table = grid_points(count, 1 + seed % 3, 3, seed % 2 == 0 ? 1 : 0.1, 0, seed);
    std::vector<double> curve(count);
    std::vector<double> subsets(count);
    for (unsigned members = 1; members < 1U << count; ++members) {
      std::vector<size_t> nodes;
      for (size_t point = 0; point < count; ++point) {
        if ((members >> point & 1) != 0) nodes.push_back(point);
      }
      curve[nodes.size() - 1] += nearest_node_accuracy(table, nodes);
      ++subsets[nodes.size() - 1];
    }
    std::ranges::transform(curve, subsets, curve.begin(), std::divides());
    const AnndResult result = annd_of(table);
    EXPECT_NEAR(result.annd.value, annd_from_curve(curve), 1e-12) << seed;
    for (const auto& [size, accuracy] : result.cag) EXPECT_NEAR(accuracy.value, curve[size - 1], 1e-8) << seed;
  }
}

TEST(Annd, AgreesWithTheSamplingOfAlgorithm1) {
  const NumberTable table = make_toy({.kind = ToyKind::gauss, .points = 80}, 1);
  Random random(1, "subsets");
  std::vector<double> curve(table.rows());
  for (size_t size = 1; size <= table.rows(); ++size) {
    for (int repeat = 0; repeat < 50; ++repeat) {
      curve[size - 1] += nearest_node_accuracy(table, random.sample(size, table.rows())) / 50;
    }
  }
  EXPECT_NEAR(annd_of(table).annd.value, annd_from_curve(curve), 0.01);
}

TEST(AnndIsa, BoundsHoldTheExactValue) {
  for (uint64_t seed = 0; seed < 36; ++seed) {
    const NumberTable table =
        grid_points(700, 1 + seed % 4, seed % 3 == 0 ? 2 : 40, seed % 2 == 0 ? 1 : 0.1, seed % 5 == 0 ? 100 : 1, seed);
    const double exact = annd_of(table).annd.value;
    for (const double tolerance : {0.01, 0.1, 1.0}) {
      const AnndResult result = annd_of(table, {.tolerance = tolerance, .exact_up_to = 0});
      EXPECT_EQ(result.kind, AnndResult::Kind::bounded);
      EXPECT_LE(result.annd.low, exact) << seed;
      EXPECT_GE(result.annd.high, exact) << seed;
      EXPECT_LE(result.annd.high - result.annd.low, tolerance) << seed;
    }
  }
}

TEST(AnndRanks, DependsOnNeitherRowOrderNorRanks) {
  for (const double step : {1.0, 0.1}) {
    const NumberTable table = grid_points(1500, 3, 4, step, 1, 1);
    std::vector<size_t> order(table.rows());
    std::iota(order.begin(), order.end(), 0);
    Random(1, "order").shuffle(order);
    NumberTable shuffled{.columns = table.columns};
    for (const size_t row : order) {
      shuffled.labels.push_back(table.labels[row]);
      shuffled.values.insert(shuffled.values.end(), &table.values[3 * row], &table.values[3 * row] + 3);
    }
    for (const AnndSettings& settings : {AnndSettings{}, AnndSettings{.tolerance = 0.05, .exact_up_to = 0},
                                         AnndSettings{.standardize = true, .metric = Metric::cosine}}) {
      const AnndResult alone =
          annd(Context(), Points(table_vectors("points", table)), {.settings = settings, .details = true});
      const AnndResult shared = annd_of(shuffled, settings);
      EXPECT_EQ(shared.annd.value, alone.annd.value);
      EXPECT_EQ(shared.annd.low, alone.annd.low);
      if (mpi_world().is_root()) {
        EXPECT_EQ(shared.confusion, alone.confusion);
      }
    }
  }
}

TEST(Annd, RandomLabelsGiveAboutOneAtAnyBalance) {
  NumberTable table = make_toy({.points = 4000, .classes = 10, .dimensions = 5}, 1);
  EXPECT_NEAR(annd_of(table).annd.value, 1, 0.02);
  for (std::string& label : table.labels) label = label == "0" ? "rare" : "common";
  EXPECT_NEAR(annd_of(table).annd.value, 1, 0.04);
}

TEST(Annd, OffsetsAndUnitsChangeNothing) {
  const NumberTable whole = grid_points(400, 3, 9, 1, 2, 1);
  const double expected = annd_of(whole).annd.value;
  for (const auto& [unit, offset] : {std::pair(0.1, 0.0), {0.1, 1e9}, {1.0, 1.7e15}, {1000.0, -5.0}, {1e-30, 0.0}}) {
    NumberTable moved = whole;
    for (double& value : moved.values) value = value * unit + offset;
    EXPECT_NEAR(annd_of(moved).annd.value, expected, 1e-12) << unit << " " << offset;
  }
  NumberTable stretched = whole;
  for (size_t row = 0; row < whole.rows(); ++row) stretched.values[3 * row] *= 1024;
  EXPECT_NEAR(annd_of(stretched, {.standardize = true}).annd.value, annd_of(whole, {.standardize = true}).annd.value,
              1e-12);
}

TEST(Annd, OneHugeValueMakesNoTiesAmongTheOthers) {
  NumberTable table = make_toy({.kind = ToyKind::gauss, .points = 300}, 1);
  table.values[0] = 1e3;
  const double expected = annd_of(table).annd.value;
  table.values[0] = 9.97e36;
  EXPECT_NEAR(annd_of(table).annd.value, expected, 0.005);
}

TEST(AnndRanks, FindsAMislabelledPoint) {
  NumberTable table = make_toy({.kind = ToyKind::gauss, .points = 200, .distance = 30}, 1);
  table.labels[40] = "1";
  table.values[80] = table.values[12] + 0.003;
  table.values[81] = table.values[13] + 0.004;
  const AnndResult result = annd_of(table);
  if (!mpi_world().is_root()) return;
  EXPECT_EQ(result.hardness[0].point, 40);
  EXPECT_EQ(result.hardness[0].nearest_other, 6);
  EXPECT_NEAR(result.hardness[0].distance, 0.005, 1e-9);
  EXPECT_NEAR(result.confusion[0] + result.confusion[1], 1, 1e-6);
  EXPECT_GT(result.confusion[0], 0.95);
}

TEST(Annd, SampledIntervalsCoverTheExactValue) {
  const NumberTable table = make_toy({.kind = ToyKind::gauss, .points = 1000, .distance = 3}, 1);
  const double exact = annd_of(table).annd.value;
  int covered = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const Estimate found = annd_of(table, {.sample = 150}, seed).annd;
    covered += found.low <= exact && exact <= found.high ? 1 : 0;
  }
  EXPECT_NEAR(covered / 400.0, 0.95, 0.03);
}

TEST(Annd, TheSampleDependsOnlyOnTheSeedAndTheRowCount) {
  const auto sampled = [](const NumberTable& table, uint64_t seed) {
    std::vector<size_t> points;
    for (const Hardness& each : annd_of(table, {.sample = 20}, seed).hardness) points.push_back(each.point);
    std::ranges::sort(points);
    return points;
  };
  const NumberTable table = grid_points(300, 2, 9, 1, 0, 1);
  EXPECT_EQ(sampled(table, 5), sampled(grid_points(300, 7, 50, 0.1, 3, 2), 5));
  EXPECT_NE(sampled(table, 5), sampled(table, 6));
}

TEST(AnndRanks, RefusesWhatHasNoAnswer) {
  EXPECT_THAT(refusal([] { annd_of({{"x"}, {0, 1}, {"a", "a"}}); }), HasSubstr("one class ('a')"));
  EXPECT_THAT(refusal([] { annd_of({{"x"}, {0, 1, NAN}, {"a", "a", "b"}}); }), HasSubstr("row 2, column 0"));
  EXPECT_THAT(refusal([] { annd_of({{"x"}, {0, 1e200}, {"a", "b"}}); }), HasSubstr("too much to square"));
  const AnndSettings cosine{.metric = Metric::cosine};
  EXPECT_THAT(refusal([&] { annd_of({{"x"}, {1, 0}, {"a", "b"}}, cosine); }), HasSubstr("point 1 is all zeros"));
}

TEST(Annd, ToySetsAreAsHardAsTheThesisSays) {
  const auto of_toy = [](const ToySettings& toy) { return annd_of(make_toy(toy, 1)).annd.value; };
  EXPECT_NEAR(of_toy({.kind = ToyKind::gauss, .distance = 0}), 1, 0.1);
  EXPECT_LT(of_toy({.kind = ToyKind::gauss, .distance = 5}), 0.05);
  EXPECT_NEAR(of_toy({.kind = ToyKind::spiral, .classes = 2}), of_toy({.kind = ToyKind::spiral, .classes = 5}), 0.08);
  EXPECT_LT(of_toy({.kind = ToyKind::checkerboard, .grid = 2}), 0.2);
  EXPECT_GT(of_toy({.kind = ToyKind::checkerboard, .grid = 16}), 0.75);
}

}  // namespace
}  // namespace hfm
