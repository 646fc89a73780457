#include <cmath>
#include <cstring>
#include <numeric>

#include "heads/blobs.h"

namespace hfm {
namespace {

constexpr HeadKind kKinds[] = {HeadKind::tvtu,   HeadKind::cvtu, HeadKind::rbf,        HeadKind::ldf,
                               HeadKind::kernel, HeadKind::vpl,  HeadKind::correlation};

template <class Check>
void for_every_head(Check check) {
  for (const HeadKind kind : kKinds) {
    for (const Encoding encoding : kEncodings) {
      SCOPED_TRACE(fmt::format("head {}, encoding {}", int(kind), int(encoding)));
      check(kind, encoding);
    }
  }
}

TEST(HeadRanks, EveryKindFindsPlantedClasses) {
  for_every_head([](HeadKind kind, Encoding encoding) {
    const auto head = fit_head(world_context(), {.kind = kind, .units = 18}, blobs(encoding, 120, 37, 3, 6, 1), 1).head;
    EXPECT_EQ(accuracy_of(*head, blobs(encoding, 60, 37, 3, 6, 2)), 1);
  });
}

TEST(Head, EveryKindScoresEveryClass) {
  for_every_head([](HeadKind kind, Encoding encoding) {
    const auto head = fit_head(Context(), {.kind = kind}, blobs(encoding, 60, 37, 3, 6, 1), 1).head;
    const Examples unseen = blobs(encoding, 250, 37, 3, 6, 2);
    const Scores scores = head->scores(rows_in(unseen));
    ASSERT_EQ(scores.values.size(), 250U * 3);
    for (size_t row = 0; row < unseen.size(); ++row) {
      EXPECT_EQ(scores.best(row).label, unseen.labels[row]);
      EXPECT_GT(std::ranges::min(scores.row(row)), -2);
    }
  });
}

TEST(HeadIsa, AnAnswerDoesNotDependOnTheOtherRows) {
  for_every_head([](HeadKind kind, Encoding encoding) {
    const auto head = fit_head(Context(), {.kind = kind}, blobs(encoding, 60, 37, 3, 6, 1), 1).head;
    const Features rows = rows_in(blobs(encoding, 401, 37, 3, 6, 2));
    const std::vector<Prediction> together = head->predict(rows);
    for (const size_t row : {0, 7, 200, 400}) {
      EXPECT_THAT(head->predict(rows.slice({row, row + 1}))[0],
                  testing::FieldsAre(together[row].label, together[row].score));
    }
    EXPECT_TRUE(head->predict(rows.slice({0, 0})).empty());
  });
}

TEST(HeadRanks, ATrialKnowsNothingOfTheHeldOutExamples) {
  for_every_head([](HeadKind kind, Encoding encoding) {
    // The last of six patterns is held out, once with its own label and once with another.
    Examples examples = blobs(encoding, 120, 37, 3, 6, 1);
    for (size_t row = 0; row < examples.size(); ++row) examples.held_out.push_back(row % 6 == 5);
    const HeadSettings settings{.kind = kind, .units = 24};
    const FittedHead fitted = fit_head(world_context(), settings, examples, 1, true);
    const Examples held = examples.subset(examples.part(true));
    EXPECT_EQ(accuracy_of(*fitted.head, held), 1);
    const SharedHead without_trial = fit_head(world_context(), settings, examples, 1).head;
    for (const auto& [name, array] : fitted.head->arrays().arrays) {
      EXPECT_TRUE(without_trial->arrays().arrays.at(name).bytes == array.bytes) << name;
    }
    for (const size_t row : examples.part(true)) examples.labels[row] = 0;
    const SharedHead other = fit_head(world_context(), settings, examples, 1, true).trial;
    const Prediction answer = fitted.trial->predict(rows_in(held))[0];
    EXPECT_THAT(other->predict(rows_in(held))[0], testing::FieldsAre(answer.label, answer.score));
  });
}

TEST(HeadRanks, TakesEqualViewsAClassOfOneAndMoreUnitsThanViews) {
  for_every_head([](HeadKind kind, Encoding encoding) {
    const Examples examples = blobs(encoding, 2, 9, 2, 2, 1).subset({0, 0, 0, 0, 1});
    const auto head = fit_head(world_context(), {.kind = kind, .units = 50}, examples, 1).head;
    EXPECT_EQ(accuracy_of(*head, examples), 1);
  });
}

TEST(Head, GivesFiniteScoresWhenAllViewsAreEqual) {
  for_every_head([](HeadKind kind, Encoding encoding) {
    Features blank({1, 2, 2}, encoding, 6);
    std::ranges::fill(blank.bytes, 0);
    const auto head = fit_head(Context(), {.kind = kind}, Examples::in_memory(blank, {0, 1, 0, 1, 0, 1}, 2), 1).head;
    EXPECT_TRUE(std::isfinite(head->predict(blank)[0].score));
  });
}

TEST(Head, RefusesFewerUnitsThanClasses) {
  const Examples examples = blobs(Encoding::pixel, 9, 4, 3, 3, 1);
  EXPECT_THAT(refusal([&] { fit_head(Context(), {.kind = HeadKind::cvtu, .units = 2}, examples, 1); }),
              HasSubstr("each of the 3 classes needs a unit"));
}

TEST(Head, RefusesEachArrayMissingMisshapenOrOutOfRange) {
  for (const HeadKind kind : kKinds) {
    const Examples examples = blobs(Encoding::activity, 30, 8, 3, 3, 1);
    const Bundle good = fit_head(Context(), {.kind = kind}, examples, 1).head->arrays();
    for (const auto& entry : good.arrays) {
      const std::string& name = entry.first;
      Bundle missing = good, misshapen = good, wrong = good;
      missing.arrays.erase(name);
      --misshapen.arrays[name].shape.back();
      misshapen.arrays[name].bytes.resize(entry.second.bytes.size() / entry.second.shape.back() *
                                          (entry.second.shape.back() - 1));
      std::memset(wrong.arrays[name].bytes.data(), 0xff, 4);
      for (const Bundle& damaged : {missing, misshapen, wrong}) {
        EXPECT_THAT(refusal([&] { make_head(damaged, kind, examples); }), HasSubstr(name));
      }
    }
  }
}

double pearson(std::vector<double> a, std::vector<double> b) {
  for (auto* values : {&a, &b}) {
    const double mean = std::accumulate(values->begin(), values->end(), 0.0) / double(values->size());
    for (double& value : *values) value -= mean;
  }
  const auto dot = [](auto& x, auto& y) { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0); };
  return dot(a, b) / std::sqrt(dot(a, a) * dot(b, b));
}

TEST(HeadIsa, ScoresFollowTheirFormulas) {
  constexpr int kCells = 21;
  for (const Encoding encoding : kEncodings) {
    const Examples examples = blobs(encoding, 5, kCells, 5, 5, 1);
    const Features query = rows_in(blobs(encoding, 4, kCells, 5, 5, 2)).slice({3, 4});
    const Features known = real_values(rows_in(examples)), seen = real_values(query);
    const std::vector<double> a(known.real_row(3), known.real_row(4)), b(seen.real_row(0), seen.real_row(1));
    double squared = 0;
    for (size_t cell = 0; cell < kCells; ++cell) squared += std::pow(a[cell] - b[cell], 2);
    for (const auto& [kind, expected] : {std::pair{HeadKind::tvtu, 1 / (1 + std::sqrt(squared))},
                                         {HeadKind::rbf, std::exp(-std::sqrt(squared) / (2 * kCells))},
                                         {HeadKind::correlation, pearson(a, b)}}) {
      const Prediction answer = fit_head(Context(), {.kind = kind}, examples, 1).head->predict(query)[0];
      EXPECT_EQ(answer.label, 3);
      EXPECT_NEAR(answer.score, expected, 1e-5);
    }
  }
}

TEST(Head, KernelSeparatesWhatNoLineCan) {
  Features points({1, 1, 2}, Encoding::pixel, 800);
  Random random(1, "points");
  std::vector<int> labels;
  for (size_t row = 0; row < points.rows; ++row) {
    const size_t x = random.below(2), y = random.below(2);
    points.row(row)[0] = uint8_t(150 * x + random.below(100));
    points.row(row)[1] = uint8_t(150 * y + random.below(100));
    labels.push_back(int(x ^ y));
  }
  const Examples crossed = Examples::in_memory(points, labels, 2);
  EXPECT_LT(accuracy_of(*fit_head(Context(), {.kind = HeadKind::ldf}, crossed, 1).head, crossed), 0.8);
  for (const Centres centres : {Centres::sample, Centres::cvtu}) {
    const auto head = fit_head(Context(), {.kind = HeadKind::kernel, .units = 40, .centres = centres}, crossed, 1).head;
    EXPECT_EQ(head->units(), 40U);
    EXPECT_EQ(accuracy_of(*head, crossed), 1);
  }
}

}  // namespace
}  // namespace hfm
