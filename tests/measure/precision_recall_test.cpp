#include "hfm/measure/precision_recall.h"

#include "hfm/base/random.h"
#include "hfm/measure/confusion.h"
#include "support/testing.h"

namespace hfm {
namespace {

TEST(PrecisionRecall, GivesBothAreasOfAWorkedExample) {
  // Right, mislabelled, right, clutter; a fourth object got no answer.
  const PrecisionRecall result = precision_recall({{0.1, false}, {0.9, true}, {0.8, false, true}, {0.7, true}}, 4);
  ASSERT_EQ(result.curve.size(), 4U);
  EXPECT_DOUBLE_EQ(result.average_precision, (1 + 2.0 / 3) / 4);
  EXPECT_DOUBLE_EQ(result.lenient_average_precision, 1.0 / 4 + (1.0 / 3 - 1.0 / 4) / 2 + 2.0 / 3 / 3);
  EXPECT_DOUBLE_EQ(result.best_threshold(), 0.4);
}

TEST(PrecisionRecall, IsTheMeanPrecisionAtEachCorrectAnswer) {
  Random random(1, "answers");
  std::vector<ScoredAnswer> answers(300);
  for (ScoredAnswer& answer : answers) answer = {double(random.below(40)), random.below(3) == 0};
  double sum = 0;
  for (const ScoredAnswer& answer : answers) {
    double accepted = 0, correct = 0;
    for (const ScoredAnswer& other : answers) {
      accepted += other.score >= answer.score ? 1 : 0;
      correct += other.score >= answer.score && other.correct ? 1 : 0;
    }
    if (answer.correct) sum += correct / accepted;
  }
  EXPECT_NEAR(precision_recall(answers, 150).average_precision, sum / 150, 1e-12);
  random.shuffle(answers);
  EXPECT_NEAR(precision_recall(answers, 150).average_precision, sum / 150, 1e-12);
}

TEST(PrecisionRecall, IsZeroWithNoAnswersOrNoObjects) {
  EXPECT_EQ(precision_recall({}, 3).average_precision, 0);
  EXPECT_EQ(precision_recall({{1, false}}, 0).lenient_average_precision, 0);
}

TEST(Confusion, CountsEachClassInNaturalOrder) {
  Confusion confusion;
  EXPECT_FALSE(confusion.accuracy());
  for (const auto& [truth, answer] : {std::pair{"10", "10"}, {"10", "2"}, {"10", "2"}, {"2", "2"}}) {
    confusion.add(truth, answer);
  }
  EXPECT_EQ(confusion.accuracy(), 0.5);
  EXPECT_EQ(confusion.count("10", "2"), 2U);
  EXPECT_EQ(confusion.count("2", "10"), 0U);
  EXPECT_THAT(confusion.classes(), testing::ElementsAre(testing::FieldsAre("2", 1, 1), testing::FieldsAre("10", 3, 1)));
}

}  // namespace
}  // namespace hfm
