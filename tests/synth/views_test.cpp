#include "hfm/synth/views.h"

#include <cmath>
#include <map>

#include "hfm/synth/paperclips.h"
#include "hfm/synth/warp.h"
#include "support/testing.h"

namespace hfm {
namespace {

Image random_picture(Shape shape, uint64_t seed) {
  Image image(shape);
  Random random(seed, "picture");
  for (uint8_t& pixel : image.pixels) pixel = uint8_t(random.bits());
  return image;
}

std::vector<uint8_t> view_of(const ViewMaker& maker, const Image& object, uint64_t item) {
  std::vector<uint8_t> pixels(object.pixels.size());
  maker.view(object, item, pixels.data());
  return pixels;
}

TEST(Views, CleanOnesAreTheImagesThemselves) {
  const ViewMaker maker(ViewSettings().clean(), {}, 1, "test");
  for (const Shape shape : {Shape{1, 1, 1}, Shape{1, 7, 12}, Shape{3, 9, 4}}) {
    Image image = random_picture(shape, 1);
    EXPECT_EQ(view_of(maker, image, 0), image.pixels);
    image.mask.assign(shape.plane_cells(), 255);
    EXPECT_EQ(view_of(maker, image, 0), image.pixels);
  }
}

TEST(Views, WarpingMatchesANaiveVersion) {
  for (uint64_t trial = 0; trial < 20; ++trial) {
    const bool masked = trial % 2 == 0;
    Image object = random_picture({3, 15, 22}, trial);
    if (masked) object.mask.assign(object.shape.plane_cells(), 255);
    Random random(trial, "pose");
    const Pose pose = Pose::random({.rotate = 180, .scale = 0.7, .shift = 30}, random);
    Image canvas({3, 20, 31});
    std::ranges::fill(canvas.pixels, 100);
    draw_object(object, pose, canvas.shape, canvas.pixels.data());
    const double cosine = std::cos(pose.angle * M_PI / 180), sine = std::sin(pose.angle * M_PI / 180);
    const auto pixel = [&](int x, int y) {
      if (masked && (x < 0 || y < 0 || x >= 22 || y >= 15)) return 100.0;
      return double(object.plane(2)[reflected(y, 15) * 22 + reflected(x, 22)]);
    };
    for (int y = 0; y < 20; ++y) {
      for (int x = 0; x < 31; ++x) {
        const double dx = (x - 15 - pose.x) / pose.scale, dy = (y - 9.5 - pose.y) / pose.scale;
        const double u = cosine * dx + sine * dy + 10.5, v = cosine * dy - sine * dx + 7;
        const int left = int(std::floor(u)), top = int(std::floor(v));
        const auto row = [&](int at) { return std::lerp(pixel(left, at), pixel(left + 1, at), u - left); };
        ASSERT_NEAR(canvas.plane(2)[y * 31 + x], std::lerp(row(top), row(top + 1), v - top), 3) << trial;
      }
    }
  }
}

TEST(Views, NoiseHasItsVariance) {
  ViewSettings settings = ViewSettings().clean();
  settings.noise = 10;
  Image grey({1, 200, 200});
  std::ranges::fill(grey.pixels, 128);
  double squares = 0;
  for (const uint8_t pixel : view_of(ViewMaker(settings, {}, 1, "test"), grey, 0)) squares += std::pow(pixel - 128, 2);
  EXPECT_NEAR(squares / 40000, 10, 0.5);
}

TEST(Views, ThresholdMasksHaveTheirHolesFilled) {
  Image ring({1, 5, 5});
  ring.pixels = {0, 0, 0, 0, 5, 0, 90, 90, 90, 0, 0, 90, 3, 90, 0, 0, 90, 90, 90, 0, 0, 0, 0, 0, 0};
  const Image masked = with_mask(ring, {.mask = MaskKind::threshold});
  EXPECT_EQ(std::ranges::count(masked.mask, 255), 9);
  EXPECT_EQ(masked.pixels[12], 3);
  EXPECT_EQ(masked.pixels[4], 0);
  EXPECT_TRUE(with_mask(ring, {}).mask.empty());
}

TEST(Views, ClassesAndTheirImagesTakeTurns) {
  const std::vector<int> classes = {0, 0, 0, 0, -1, 2, 3, 3};
  std::map<size_t, int> uses;
  for (const size_t image : balanced_choice(classes, 24, 1, "test")) ++uses[image];
  EXPECT_EQ(uses, (std::map<size_t, int>{{0, 2}, {1, 2}, {2, 2}, {3, 2}, {5, 8}, {6, 4}, {7, 4}}));
}

TEST(Views, DependOnTheirItemAloneAndShowClutterOutsideTheMask) {
  const SharedSource clips = paperclips(2, 3, 32, 1, "train");
  const InputSettings input{.width = 32, .height = 32};
  const ViewMaker maker({.shear = 0.2, .elastic = 1}, Clutter::synthetic(input.shape(), 1), 1, "test");
  const std::vector<size_t> shown = {5, ViewMaker::kEmpty, 0, 5, 2};
  const Features all = maker.views(*clips, input, shown, 10).pixels;
  EXPECT_EQ(maker.views(*clips, input, std::span(shown).subspan(3), 13).pixels.bytes, all.slice({3, 5}).bytes);
  EXPECT_NE(all.slice({0, 1}).bytes, all.slice({3, 4}).bytes);
  EXPECT_LT(std::ranges::count(all.bytes, 0), 200);
}

TEST(ClutterRanks, PhotographsOfAnySizeGiveTheSameCropsAsOneProcess) {
  std::vector<Image> photographs;
  for (const int side : {1, 9, 40, 700}) photographs.push_back(random_picture({1, side, side + 3}, uint64_t(side)));
  const SharedSource source = memory_source("photographs", photographs, {});
  const InputSettings input{.width = 20, .height = 20};
  const ViewMaker shared({}, Clutter::photographs(world_context(), *source, input, 1), 1, "test");
  const ViewMaker alone({}, Clutter::photographs(Context(), *source, input, 1), 1, "test");
  const std::vector<size_t> empties(30, ViewMaker::kEmpty);
  EXPECT_EQ(shared.views({}, input.shape(), empties, 0).bytes, alone.views({}, input.shape(), empties, 0).bytes);
}

}  // namespace
}  // namespace hfm
