#include "hfm/detect/peaks.h"

#include "hfm/base/random.h"
#include "hfm/detect/scales.h"
#include "hfm/detect/scoring.h"
#include "hfm/detect/suppression.h"
#include "support/testing.h"

namespace hfm {
namespace {

BestResponses best_of(Shape shape, const std::vector<float>& values) {
  Features responses(shape, Encoding::real, 1);
  std::ranges::copy(values, responses.real_row(0));
  BestResponses best({1, shape.height, shape.width});
  best.take(responses, {});
  return best;
}

TEST(Peaks, AreTheCellsThatNoNeighbourOnAnyPlaneExceeds) {
  const Shape shape{3, 11, 14};
  Random random(1, "responses");
  std::vector<float> values(shape.cells());
  for (float& value : values) value = float(random.uniform(-1, 1));
  std::vector<std::array<int, 3>> expected, found;
  for (int cell = 0; cell < int(values.size()); ++cell) {
    bool top = values[size_t(cell)] > 0.8;
    for (int other = 0; other < int(values.size()); ++other) {
      const bool near = std::abs(other % 14 - cell % 14) <= 1 && std::abs(other / 14 % 11 - cell / 14 % 11) <= 1;
      top &= !near || values[size_t(other)] <= values[size_t(cell)];
    }
    if (top) expected.push_back({cell % 14, cell / 14 % 11, cell / 154});
  }
  for (const Peak& peak : find_peaks(best_of(shape, values), 0.8))
    found.push_back({peak.spot.x, peak.spot.y, peak.plane});
  ASSERT_GT(expected.size(), 5U);
  EXPECT_THAT(found, testing::UnorderedElementsAreArray(expected));
}

TEST(Peaks, APlateauOfAnyShapeGivesOneAndAShoulderNone) {
  EXPECT_EQ(find_peaks(best_of({1, 3, 5}, {1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1}), 0.5).size(), 1U);
  const std::vector<Peak> peaks = find_peaks(best_of({1, 1, 5}, {1, 1, 1, 1, 2}), 0.5);
  ASSERT_EQ(peaks.size(), 1U);
  EXPECT_EQ(peaks[0].spot.x, 4);
}

TEST(Peaks, LieBetweenCells) {
  std::vector<float> values;
  for (int y = 0; y < 5; ++y) {
    for (int x = 0; x < 5; ++x) values.push_back(float(9 - std::pow(x - 2.3, 2) - std::pow(y - 1.6, 2)));
  }
  const Peak peak = find_peaks(best_of({1, 5, 5}, values), 0).at(0);
  EXPECT_NEAR(peak.x, 2.3, 1e-4);
  EXPECT_NEAR(peak.y, 1.6, 1e-4);
}

TEST(Merging, AgreesWithComparingAllPairs) {
  Random random(1, "found");
  std::vector<Detection> found, expected;
  for (int i = 0; i < 500; ++i) {
    found.push_back(
        {{random.uniform(-50, 500), random.uniform(-50, 500), random.uniform(10, 60), random.uniform(10, 60)}});
    const Box box = found.back().box;
    const auto covers = [&](const Detection& other) {
      return overlap(box, other.box) > 0.3 ||
             shared_area(box, other.box) > 0.65 * std::min(box.area(), other.box.area());
    };
    if (std::ranges::none_of(expected, covers)) expected.push_back(found.back());
  }
  EXPECT_EQ(suppress_overlaps(found, 0.3), expected);
  EXPECT_EQ(suppress_overlaps(found, 1), found);
}

TEST(Scoring, MatchesEachObjectOnceByItsOwnLabel) {
  const std::vector<Detection> objects = {{{0, 0, 10, 10}, 0}, {{50, 0, 10, 10}, 1}, {{90, 0, 10, 10}, 1}};
  // Right, a repeat, mislabelled, and right but 3 pixels off. The model numbers its labels the other way round.
  const std::vector<Detection> found = {
      {{1, 0, 10, 10}, 1, 0.9F}, {{0, 0, 10, 10}, 1, 0.8F}, {{50, 0, 10, 10}, 1, 0.7F}, {{93, 3, 10, 10}, 0, 0.6F}};
  const auto scores = [&](const char* rule) {
    Scorer scorer(MatchRule::parse(rule), {"b", "a"}, {"a", "b"});
    scorer.add(found, objects);
    return scorer.scores();
  };
  EXPECT_NEAR(scores("iou:0.5").pooled.average_precision, 1 / 3.0, 1e-12);
  EXPECT_NEAR(scores("center:2").pooled.average_precision, 1 / 3.0, 1e-12);
  const DetectionScores near = scores("center:3");
  EXPECT_NEAR(near.pooled.average_precision, (1 + 0.5) / 3, 1e-12);
  EXPECT_EQ(near.pooled.curve.back().lenient_recall, 1);
  EXPECT_EQ(near.classes[0].ranking.average_precision, 1);
  EXPECT_EQ(near.classes[1].ranking.average_precision, 0.5);
}

TEST(Scales, CoverTheirRangeAndRefuseNonsense) {
  const std::vector<double> steps = Scales::parse("0.7:2").steps();
  ASSERT_EQ(steps.size(), 7U);
  EXPECT_DOUBLE_EQ(steps.front(), 0.7);
  EXPECT_DOUBLE_EQ(steps.back(), 2);
  EXPECT_EQ(Scales::parse("1.5").steps(), std::vector{1.5});
  for (const char* text : {"2:1", "0:1", "1:", "a", "1:2:3", "nan:1", "1:1e9"}) {
    EXPECT_THAT(refusal([&] { Scales::parse(text); }), HasSubstr("MIN:MAX")) << text;
  }
}

}  // namespace
}  // namespace hfm
