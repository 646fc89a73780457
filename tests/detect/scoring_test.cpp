#include "hfm/detect/scoring.h"

#include "support/testing.h"

namespace hfm {
namespace {

TEST(Scorer, LeavesOutIgnoredBoxesAndUnannotatedImages) {
  Truth truth{.labels = {"a"}, .of_image = {{{{0, 0, 10, 10}, 0}}, {}}, .unannotated = {1}};
  truth.ignored[0] = {{{20, 0, 40, 40}, "a", true}, {{70, 0, 10, 10}, "a"}, {{0, 50, 40, 40}, "a"}};
  const std::vector<Detection> found = {{{22, 2, 9, 9}, 0, 0.9F},
                                        {{40, 2, 9, 9}, 0, 0.8F},
                                        {{70, 0, 10, 10}, 0, 0.7F},
                                        {{2, 52, 9, 9}, 0, 0.6F},
                                        {{0, 0, 10, 10}, 0, 0.5F}};
  Scorer scorer({}, {"a"}, truth.labels, {0.55});
  for (const size_t image : {0U, 1U}) scorer.add(found, truth, image);
  const DetectionScores scores = scorer.scores();
  EXPECT_EQ(scores.images, 1U);
  EXPECT_DOUBLE_EQ(scores.mean_average_precision, 0.5);
  EXPECT_NEAR(scores.coco.over_50_95, 0.5, 1e-12);
  EXPECT_EQ(scores.accepted.coco.at_50, 0);
  ASSERT_EQ(scores.false_alarms.size(), 1U);
  EXPECT_EQ(scores.false_alarms[0].box, found[3].box) << "only a crowd covers what lies inside it";
  ASSERT_EQ(scores.misses.size(), 1U);
  EXPECT_EQ(scores.misses[0].score, 0.5F);
}

}  // namespace
}  // namespace hfm
