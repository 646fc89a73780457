#include <numeric>

#include "hfm/base/random.h"
#include "hfm/detect/detector.h"
#include "hfm/detect/suppression.h"
#include "hfm/detect_training/box_sizes.h"
#include "hfm/detect_training/training_scenes.h"
#include "hfm/detect_training/validation.h"
#include "hfm/model/detection.h"
#include "hfm/train/train_detector.h"
#include "support/testing.h"

namespace hfm {
namespace {

using testing::ElementsAre;

/// Boxes of three kinds: a wide red bar, a tall blue one, and a small white square inside some of the red.
struct PaintedScenes {
  std::vector<Image> images;
  Truth truth{{"inner", "tall", "wide"}};

  PaintedScenes(size_t count, uint64_t seed) {
    Random random(seed, "painted scenes");
    while (images.size() < count) {
      Image& image = images.emplace_back(Shape{3, 150, 200});
      for (uint8_t& pixel : image.pixels) pixel = uint8_t(70 + random.below(40));
      const auto whole = [&](double least, double most) { return std::floor(random.uniform(least, most)); };
      const Box wide{whole(5, 30), whole(5, 90), whole(70, 100), whole(40, 50)};
      std::vector<Detection> objects{{wide, 2}, {{whole(140, 170), whole(5, 50), whole(20, 26), whole(60, 90)}, 1}};
      if (random.below(3) != 0) objects.push_back({{wide.x + whole(5, 35), wide.y + 6, 28, 28}, 0});
      for (const Detection& object : objects) paint(object, image);
      truth.of_image.push_back(objects);
    }
  }

  static void paint(const Detection& object, Image& image) {
    for (int plane = 0; plane < 3; ++plane) {
      const bool lit = object.label == 0 || plane == (object.label == 1 ? 2 : 0);
      for (int y = 0; y < object.box.height; ++y) {
        std::fill_n(image.plane(plane) + (int(object.box.y) + y) * image.shape.width + int(object.box.x),
                    int(object.box.width), lit ? 230 : 30);
      }
    }
  }
};

TrainDetectorResult trained_on(const Context& context, const PaintedScenes& scenes) {
  const Recipe recipe = make_recipe(
      "default", {{"views.count", "1200"}, {"detector.units", "300"}, {"layer2.planes", "24"}, {"detector.grid", "5"}},
      true);
  return train_detector(context, memory_source("scenes", scenes.images, {}), {.recipe = recipe},
                        std::make_shared<Truth>(scenes.truth));
}

const Model& painted_model() {
  static const Model model = trained_on({}, PaintedScenes(10, 1)).model;
  return model;
}

TEST(WindowDetectorRanks, LearnsNestedClassesOfAnyProportionsFromFiveScenes) {
  const TrainDetectorResult trained = trained_on(world_context(), PaintedScenes(5, 1));
  ASSERT_TRUE(trained.estimate);
  EXPECT_EQ(trained.estimate->scenes, 5);
  const PaintedScenes tests(12, 2);
  const DetectResult result = detect(world_context(), *memory_source("tests", tests.images, {}), trained.model,
                                     {.truth = std::make_shared<Truth>(tests.truth)});
  EXPECT_GT(result.scores->mean_average_precision, 0.9);
  EXPECT_GT(result.scores->accepted.f1(), 0.85);
  EXPECT_NEAR(trained.estimate->mean(), result.scores->mean_average_precision, 0.15);
}

TEST(WindowDetector, GivesTheSameHoweverTheSceneIsTiled) {
  const Model& model = painted_model();
  const Image scene = PaintedScenes(1, 3).images[0];
  const auto found = [&](int tile) {
    return Detector(model.network(), model.recipe.detector, model.detector, 3, tile).find(scene);
  };
  EXPECT_GE(found(kTileSide).size(), 2);
  for (const int tile : {24, 70}) EXPECT_EQ(found(tile), found(kTileSide));
}

TEST(WindowDetector, FindsLargerObjectsOnlyAtLargerScales) {
  const Detector detector = detector_of(painted_model());
  const PaintedScenes scenes(1, 3);
  const Image large = resized(scenes.images[0], 600, 450);
  const auto finds_wide = [&](Scales scales) {
    return std::ranges::any_of(detector.find(large, scales), [&](const Detection& each) {
      return each.label == 2 && each.score > 0.5 &&
             overlap(each.box, scaled(scenes.truth.of_image[0][0].box, 3, 3)) > 0.7;
    });
  };
  const Scales usual = detector.calibration().scales;
  EXPECT_FALSE(finds_wide(usual));
  EXPECT_TRUE(finds_wide({usual.least, 3 * usual.most}));
}

TEST(WindowDetector, RefusesEveryArrayOfAnotherShape) {
  const Model& model = painted_model();
  for (const auto& [name, array] : model.detector.arrays) {
    Bundle damaged = model.detector;
    damaged.arrays[name].shape.back() += 1;
    EXPECT_THAT(refusal([&] { Detector(model.network(), model.recipe.detector, damaged, 3); }), HasSubstr("detector/"))
        << name;
  }
}

TEST(ProposerIsa, ScoresEachWindowAsItsDescriptorWould) {
  const Model& model = painted_model();
  const BoxDescriber describer(model.network(), WindowLayout::load(model.detector), kTileSide);
  const size_t length = describer.space().row_bytes();
  Random random(1, "weights");
  LinearFunctions functions{std::vector<float>(length), {0.25F}};
  for (float& weight : functions.weights) weight = float(random.below(255)) / 127 - 1;
  Bundle arrays;
  Proposer::save(std::vector<Anchor>{{40, 80, {0}}}, functions, arrays);
  const Image scene = PaintedScenes(1, 3).images[0];
  const Pyramid pyramid = describer.pyramid(scene);
  const Features scores = Proposer(describer, arrays, 1, 0).responses(pyramid, scene.shape);
  const double step_x = 40.0 / (describer.layout().columns - 1), step_y = 80.0 / (describer.layout().rows - 1);
  ASSERT_GT(scores.shape.cells(), 20);
  const float* score = scores.real_row(0);
  for (int y = 0; y < scores.shape.height; ++y) {
    for (int x = 0; x < scores.shape.width; ++x) {
      const Box box = Box::around(100 + (x - (scores.shape.width - 1) / 2.0) * step_x,
                                  75 + (y - (scores.shape.height - 1) / 2.0) * step_y, 40, 80);
      const Features row = describer.describe(pyramid, {&box, 1});
      ASSERT_NEAR(*score++,
                  0.25 + std::inner_product(row.bytes.begin(), row.bytes.end(), functions.weights.begin(), 0.0) / 127,
                  0.1);
    }
  }
}

TEST(Suppression, KeepsTouchingAndNestedObjectsAndLowersSecondLabels) {
  const std::vector<Detection> found{{{0, 0, 10, 10}, 0, 1},
                                     {{1, 0, 10, 10}, 0, 0.9F},
                                     {{10, 0, 10, 10}, 0, 0.8F},
                                     {{2, 2, 4, 4}, 1, 0.7F},
                                     {{0, 0, 10, 10}, 2, 0.6F}};
  EXPECT_THAT(suppress_softly(found, 0.6, false), ElementsAre(found[0], found[2], found[3], found[4]));
  EXPECT_FLOAT_EQ(suppress_softly(found, 0.6, true).back().score, 0.3F);
  EXPECT_LT(suppress_softly(found, 0.9, false).back().score, 0.3F);
}

TEST(BoxSizes, OnlyAFewFarSmallerBoxesAreStray) {
  const auto strays = [](const std::vector<double>& sides) {
    Truth truth{{"a"}, {{}}};
    for (const double side : sides) truth.of_image[0].push_back({{0, 0, side, side}});
    const size_t count = ignore_stray_boxes(truth);
    EXPECT_EQ(truth.ignored_in(0).size(), count);
    return count;
  };
  EXPECT_EQ(strays({2, 2, 28, 28, 30, 31, 28}), 2);
  EXPECT_EQ(strays({5, 9, 15, 30, 60, 100, 200}), 0);
  EXPECT_EQ(strays({2, 2, 2, 3, 2}), 0);
  EXPECT_EQ(strays({6, 6, 6, 60, 60, 60}), 0);
}

TEST(TrainingScene, BoxesFollowEveryFlip) {
  for (unsigned flips = 0; flips < 8; ++flips) {
    TrainingScene scene{Image({1, 5, 8}), {{{1, 3, 1, 1}}}};
    scene.image.pixels[3 * 8 + 1] = 255;
    scene.flip(flip_of_turn(7, flips));
    const Box box = scene.objects[0].box;
    EXPECT_EQ(scene.image.pixels[size_t(box.y * scene.image.shape.width + box.x)], 255) << flips;
    EXPECT_EQ(flip_of_turn(kFlipDown, flips), flips % 2 * kFlipDown);
  }
}

TEST(Thresholds, PartTheObjectsOfEachClassFromItsFalseAlarms) {
  const std::vector<std::string> labels{"faint", "plain", "unseen"};
  Scorer scorer({}, labels, labels);
  const Box here{0, 0, 9, 9}, elsewhere{50, 0, 9, 9};
  for (int scene = 0; scene < 200; ++scene) {
    scorer.add(std::vector<Detection>{{here, 1, 0.9F}, {elsewhere, 1, 0.6F}, {here, 0, 0.3F}, {elsewhere, 0, 0.1F}},
               std::vector<Detection>{{here, 0}, {here, 1}});
  }
  Calibration calibration;
  choose_thresholds(scorer.scores(), labels, 1, calibration);
  EXPECT_NEAR(calibration.class_thresholds[0], 0.2, 0.04);
  EXPECT_NEAR(calibration.class_thresholds[1], 0.75, 0.04);
  EXPECT_EQ(calibration.class_thresholds[2], calibration.threshold);
}

}  // namespace
}  // namespace hfm
