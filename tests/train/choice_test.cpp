// What training chooses for planted tasks, and what its estimate says.

#include <numbers>
#include <numeric>

#include "hfm/base/random.h"
#include "hfm/data/vector_source.h"
#include "hfm/model/predict.h"
#include "hfm/train/evidence.h"
#include "hfm/train/train.h"
#include "support/testing.h"

namespace hfm {
namespace {

Recipe default_with(const std::vector<std::string>& changes, const std::string& preset = "default") {
  std::vector<Assignment> assignments;
  for (const std::string& each : changes) assignments.push_back(parse_assignment(each));
  return make_recipe(preset, assignments);
}

/// Noisy images of two classes, each with a bar in the place that `place(class, random)` gives, as x and y from −1
/// to 1.
template <class Place>
SharedSource bars(size_t count, uint64_t seed, Place place) {
  std::vector<Image> images;
  std::vector<std::string> labels;
  for (size_t item = 0; item < count; ++item) {
    Random random(seed, "bars", item);
    Image& image = images.emplace_back(Shape{1, 32, 32});
    for (uint8_t& pixel : image.pixels) pixel = uint8_t(random.below(120));
    const auto [x, y] = place(item % 2, random);
    const auto left = size_t(std::lround(13 + 11 * x)), top = size_t(std::lround(13 + 11 * y));
    for (size_t row = top; row < top + 6; ++row) std::fill_n(&image.pixels[row * 32 + left], 6, 150);
    labels.emplace_back(item % 2 == 0 ? "a" : "b");
  }
  return memory_source("bars", std::move(images), std::move(labels));
}

std::pair<double, double> left_or_right(size_t label, Random& random) {
  return {(label == 0 ? -1 : 1) * random.uniform(0.4, 1), random.uniform(-1, 1)};
}

/// Near the middle or near the rim, in any direction.
std::pair<double, double> inside_or_outside(size_t label, Random& random) {
  const double angle = random.uniform(0, 2 * std::numbers::pi), radius = label == 0 ? 0.55 : 1;
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

const std::vector<std::string> kSmall{"input.width=32", "input.height=32", "views.count=320"};

TEST(ChoiceRanks, SymmetriesAreTakenOnlyWhereTheyKeepTheClass) {
  const Model sides = train(world_context(), bars(40, 1, left_or_right), {.recipe = default_with(kSmall)}).model;
  EXPECT_EQ(sides.recipe.views.copies(), 1U);
  const TrainResult rings = train(world_context(), bars(40, 1, inside_or_outside), {.recipe = default_with(kSmall)});
  EXPECT_GE(rings.model.recipe.views.copies(), 4U);
  EXPECT_EQ(rings.held_out.items.size(), 40U);

  const auto answers = predict(world_context(), *bars(100, 2, inside_or_outside), rings.model);
  double right = 0;
  for (size_t item = 0; item < answers.size(); ++item) right += answers[item].value().label == int(item % 2) ? 0.01 : 0;
  if (mpi_world().is_root()) {
    EXPECT_GT(right, std::max(0.8, rings.estimate.value().low));
  }

  // The resolved settings leave nothing to choose, and give the same model again.
  const Recipe resolved = make_recipe("default", parse_toml_assignments(rings.model.recipe.toml(), "resolved"));
  EXPECT_EQ(train(world_context(), bars(40, 1, inside_or_outside), {.recipe = resolved}).model.fingerprint(),
            rings.model.fingerprint());
  EXPECT_EQ(train(Context(), bars(40, 1, inside_or_outside), {.recipe = resolved}).model.fingerprint(),
            rings.model.fingerprint());
}

TEST(Choice, WhatIsNamedIsKept) {
  std::vector<std::string> changes = kSmall;
  changes.insert(changes.end(), {"views.mirror=false", "head.ridge=7", "views.rotate=3"});
  const Recipe recipe =
      train(Context(), bars(40, 1, inside_or_outside), {.recipe = default_with(changes)}).model.recipe;
  EXPECT_FALSE(recipe.views.mirror);
  EXPECT_GT(recipe.views.turns, 1);
  EXPECT_EQ(recipe.head.ridge, 7);
  EXPECT_EQ(recipe.views.rotate, 3);
  EXPECT_EQ(recipe.views.count, 320);
  EXPECT_EQ(recipe.input.width, 32);

  EXPECT_FALSE(default_with({"layer2.planes=160"}).choose.recipe);
  EXPECT_FALSE(default_with({"head.kind=ldf"}).choose.recipe);
  EXPECT_FALSE(default_with({"layer4.planes=64"}, "graded").choose.blend);
  // A printed file names everything, and only what is edited in it counts.
  std::vector<Assignment> file = parse_toml_assignments(make_recipe("default").toml(), "printed");
  EXPECT_EQ(make_recipe("default", file).json(), make_recipe("default").json());
  std::ranges::find(file, "layer2.planes", &Assignment::key)->value = "64";
  EXPECT_FALSE(make_recipe("default", file).choose.recipe);
  EXPECT_TRUE(make_recipe("default", file).choose.mirror);
}

TEST(Choice, VectorsGetTheScalingAndWidthThatTheyNeed) {
  // A chequerboard in two columns whose units differ a thousandfold.
  std::vector<float> values;
  RowFacts rows;
  Random random(1, "board");
  for (int row = 0; row < 600; ++row) {
    const double x = random.uniform(0, 4), y = random.uniform(0, 4);
    values.insert(values.end(), {float(1000 * x), float(y)});
    rows.labels.emplace_back((int(x) + int(y)) % 2 == 0 ? "black" : "white");
  }
  const SharedSource source = array_source(ArrayReader::in_memory("board", values.data(), {600, 2}), rows);
  const TrainResult result = train(Context(), source, {.recipe = make_recipe("default")});
  EXPECT_EQ(result.model.recipe.head.scaling, Scaling::standard);
  EXPECT_LT(result.model.recipe.head.width, 0.3);
  EXPECT_GT(result.estimate.value().accuracy, 0.9);
}

struct NoteLog : Log {
  std::string lines;
  void note(std::string_view line) override { lines += std::string(line) + "\n"; }
};

TEST(Diagnosis, SettingsThatWasteMostCellsAreNamed) {
  const auto notes = [](const std::string& setting) {
    const auto log = std::make_shared<NoteLog>();
    train({.log = log}, bars(8, 1, left_or_right),
          {.recipe = default_with({setting, "views.count=40", "learn.rounds=5", "learn.patches=500"}),
           .estimate = false});
    return log->lines;
  };
  EXPECT_THAT(notes("layer2.ratio=24"), HasSubstr("layer2's pooling skips"));
  EXPECT_THAT(notes("layer2.pooling=global-max"), HasSubstr("saturated"));
  EXPECT_THAT(notes("layer2.theta=900"), HasSubstr("the same for all images"));
  EXPECT_THAT(notes("layer2.ratio=4.8"), testing::Not(testing::ContainsRegex("skips|saturated|the same for all")));
}

/// Each item is held out, and answered with the class in `answers`.
std::optional<AccuracyEstimate> estimate_of(const std::vector<int>& labels, const std::vector<size_t>& of_item,
                                            const std::vector<int>& answers) {
  const Groups groups{of_item, std::ranges::max(of_item) + 1};
  const auto classes = size_t(std::ranges::max(labels)) + 1;
  HeldOut held{testable_items(labels, groups, classes)};
  held.scores = Scores(held.items.size(), classes);
  for (size_t row = 0; row < held.items.size(); ++row) {
    held.labels.push_back(labels[held.items[row]]);
    held.scores.row(row)[size_t(answers[held.items[row]])] = 1;
  }
  return estimate_from(held, labels, groups);
}

TEST(Estimate, ShowsRareClassesGroupsAndClassesThatCannotBeTested) {
  std::vector<int> labels(100);
  std::fill_n(labels.begin(), 10, 1);
  std::vector<size_t> groups(100);
  std::iota(groups.begin(), groups.end(), 0);
  const AccuracyEstimate rare = estimate_of(labels, groups, std::vector(100, 0)).value();
  EXPECT_DOUBLE_EQ(rare.accuracy, 0.9);
  EXPECT_DOUBLE_EQ(rare.balanced_accuracy, 0.5);
  EXPECT_NEAR(rare.low, 0.8256, 1e-4);  // Wilson's interval for 90 of 100.
  EXPECT_NEAR(rare.high, 0.9448, 1e-4);

  for (size_t& group : groups) group /= 5;
  EXPECT_NEAR(estimate_of(labels, groups, labels).value().low, 0.8389, 1e-4);  // For 20 of 20.
  for (size_t& group : groups) group /= 2;
  const AccuracyEstimate partly = estimate_of(labels, groups, labels).value();
  EXPECT_EQ(partly.untested_classes, 1U);
  EXPECT_NEAR(partly.low, 0.9 * 0.7009, 1e-4);  // For 9 of 9.
  EXPECT_FALSE(estimate_of({0, 1}, {0, 1}, {0, 1}));
}

TEST(TrialSet, KeepsEnoughOfEachClassWhereClassesAreMany) {
  std::vector<int> labels;
  Groups groups{.count = 3000};
  for (size_t item = 0; item < groups.count; ++item) labels.push_back(int(item / 3)), groups.of_item.push_back(item);
  const TrialSet trial(labels, groups, 300, 1);
  EXPECT_EQ(trial.classes, 100U);
  EXPECT_EQ(trial.tested.size(), 300U);
  EXPECT_TRUE(trial.is_telling());
  EXPECT_FALSE(TrialSet(std::vector{0, 0, 1, 1}, {{0, 1, 2, 3}, 4}, 300, 1).is_telling());
}

}  // namespace
}  // namespace hfm
