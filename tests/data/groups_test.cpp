#include "hfm/data/groups.h"

#include <cmath>

#include "hfm/base/random.h"
#include "support/testing.h"

namespace hfm {
namespace {

Image smooth_picture(uint64_t number) {
  Random random(number, "picture");
  Image coarse({1, 8, 8});
  for (uint8_t& pixel : coarse.pixels) pixel = uint8_t(20 + random.below(216));
  return resized(coarse, 64, 64);
}

Image altered(Image image, double gain, double noise, Random& random) {
  for (uint8_t& pixel : image.pixels) pixel = uint8_t(gain * pixel + random.uniform(-noise, noise));
  return image;
}

TEST(GroupsRanks, JoinEqualResizedDarkenedAndNoisyCopiesAndNothingElse) {
  Random random(1, "noise");
  std::vector<Image> images;
  std::vector<size_t> expected;
  for (size_t number = 0; number < 60; ++number) {
    const Image picture = smooth_picture(number);
    images.push_back(picture);
    if (number % 5 == 1) images.push_back(picture);
    if (number % 5 == 2) images.insert(images.end(), {resized(picture, 32, 32), resized(picture, 100, 90)});
    if (number % 5 == 3) images.push_back(altered(picture, 0.8, 0, random));
    for (int frame = 0; number % 5 == 4 && frame < 40; ++frame) images.push_back(altered(picture, 1, 19, random));
    expected.resize(images.size(), number);
  }
  const Groups groups = group_images(images, {});
  EXPECT_EQ(groups.of_item, expected);
  EXPECT_EQ(groups.copies, images.size() - 60);
  EXPECT_EQ(group_source(world_context(), *memory_source("images", images, {}), {}).of_item, expected);
}

TEST(Groups, SmallStepsDoNotChain) {
  std::vector<Image> images;
  for (int step = 0; step < 100; ++step) {
    Image& image = images.emplace_back(Shape{1, 32, 32});
    for (size_t pixel = 0; pixel < image.pixels.size(); ++pixel) {
      image.pixels[pixel] = uint8_t(128 + 100 * std::sin(0.3927 * double(pixel % 32) + 0.05 * step));
    }
  }
  EXPECT_THAT(group_images(images, {}).members(), testing::Each(testing::SizeIs(testing::Le(2))));
}

TEST(Groups, AClassOfLikeObjectsIsNoBurstUnlessTheyAreAllButEqual) {
  Random random(1, "noise");
  for (const auto& [noise, count] : {std::pair(19.0, 10U), std::pair(2.0, 1U)}) {
    std::vector<Image> images;
    while (images.size() < 10) images.push_back(altered(smooth_picture(0), 1, noise, random));
    EXPECT_EQ(group_images(images, {}).count, count);
  }
}

TEST(Groups, NamesAndEqualVectorsJoin) {
  const std::vector<float> values = {1, 2, 3, 4, 1, 2, 5, 6, 7, 8};
  const std::vector<std::string> names = {"", "", "x", "", "x"};
  const Groups groups = group_vectors({values.data(), Element::float32, 5, 2}, names);
  EXPECT_THAT(groups.of_item, testing::ElementsAre(0, 1, 0, 2, 0));
  EXPECT_EQ(groups.copies, 1U);
}

}  // namespace
}  // namespace hfm
