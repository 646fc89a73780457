#include <array>
#include <numeric>

#include "hfm/image/image.h"
#include "hfm/learn/banks.h"
#include "hfm/learn/imprint.h"
#include "hfm/model/recipe.h"
#include "hfm/parallel/threads.h"
#include "network/naive.h"
#include "support/testing.h"

namespace hfm {
namespace {

/// The hmax preset with a few templates, cut from `pixels`.
Network small_hmax(const Features& pixels, int sizes) {
  const Recipe recipe = make_recipe("hmax", {{"layer2.planes", "13"}, {"layer2.sizes", std::to_string(sizes)}});
  Network network(pixels.shape);
  for (const LayerSettings& layer : recipe.layers) {
    network.add_layer(layer, learn_banks(network, layer, recipe.learn, network.forward(pixels), 1));
  }
  return network;
}

/// The largest simple cell whose centre lies in a square, all measured as shares of the image.
double largest_within(naive::Planes& simple, int plane, Shape image, std::array<double, 4> left_top_right_bottom) {
  const auto [left, top, right, bottom] = left_top_right_bottom;
  double best = 0;
  for (int y = 0; y < simple.shape.height; ++y) {
    const double down = (y + 5.5) / image.height + 1e-10;
    for (int x = 0; x < simple.shape.width && down >= top && down < bottom; ++x) {
      const double across = (x + 5.5) / image.width + 1e-10;
      if (across >= left && across < right) best = std::max(best, simple.at(plane, y, x));
    }
  }
  return best;
}

TEST(HmaxIsa, FirstLayerMatchesTheFormulas) {
  const Features pixels = random_dots({1, 70, 101}, 1, 3);
  const Network network = small_hmax(pixels, 1);
  const Features c1 = network.forward(pixels, 0, 1);
  Image image(pixels.shape);
  std::ranges::copy(pixels.bytes, image.pixels.begin());
  std::vector<naive::Planes> s1;
  std::vector<Shape> sizes;
  for (int scale = 0; scale < 9; ++scale) {
    const double factor = std::pow(2, -scale / 4.0);
    const Image level = resized(image, int(std::lround(101 * factor)), int(std::lround(70 * factor)));
    naive::Planes planes{level.shape};
    std::ranges::transform(level.pixels, planes.cells.begin(), [](uint8_t cell) { return cell / 255.0; });
    s1.push_back(naive::simple_cells(planes, network.profiles(1), network.settings(1)));
    sizes.push_back(level.shape);
  }
  const std::vector<Window> scales = network.scales(1);
  ASSERT_EQ(scales.size(), 8U);
  for (size_t scale = 0; scale < scales.size(); ++scale) {
    naive::Planes expected{{4, (s1[scale].shape.height - 10) / 5 + 1, (s1[scale].shape.width - 10) / 5 + 1}};
    const auto [planes, height, width] = expected.shape;
    for (int cell = 0; cell < planes * height * width; ++cell) {
      const double x = cell % width * 5 + 5;
      const int row = cell / width % height;
      const double y = row * 5 + 5;
      const Shape size = sizes[scale];
      const std::array square{x / size.width, y / size.height, (x + 10) / size.width, (y + 10) / size.height};
      const int plane = cell / (height * width);
      expected.cells[size_t(cell)] = std::max(largest_within(s1[scale], plane, size, square),
                                              largest_within(s1[scale + 1], plane, sizes[scale + 1], square));
    }
    EXPECT_LT(naive::gap(naive::planes_of(c1, 0, scales[scale]), expected).largest, 0.004) << "scale " << scale;
  }
}

TEST(HmaxIsa, SignaturesMatchTheFormulas) {
  const Features pixels = random_dots({1, 90, 120}, 3, 5);
  const Network network = small_hmax(pixels.slice({0, 2}), 3);
  const Features c1 = network.forward(pixels, 0, 1);
  const Features c2 = network.forward(pixels);
  ASSERT_EQ(c2.shape, (Shape{13, 1, 1}));
  size_t index = 0;
  for (const Profiles& bank : network.banks(2)) {
    std::vector<double> best(size_t(bank.count));
    for (const Window scale : network.scales(1)) {
      const naive::Planes s2 = naive::simple_cells(naive::planes_of(c1, 2, scale), bank, network.settings(2));
      for (size_t cell = 0; cell < s2.cells.size(); ++cell) {
        double& most = best[cell / s2.shape.plane_cells()];
        most = std::max(most, s2.cells[cell]);
      }
    }
    for (const double expected : best) {
      EXPECT_NEAR(c2.real_row(2)[index], expected, 1e-5);
      // A template finds itself in one of the images that it was cut from.
      EXPECT_NEAR(std::max(c2.real_row(0)[index], c2.real_row(1)[index]), 1, 1e-5);
      ++index;
    }
  }
  run_in({.division = Division::planes}, [&] { EXPECT_EQ(network.forward(pixels).bytes, c2.bytes); });
}

TEST(HmaxIsa, GaussianPoolingServesEveryScale) {
  const Features pixels = random_dots({1, 30, 45}, 1, 3);
  Random random(1, "scales");
  Network network(pixels.shape);
  network.add_layer({.planes = 3, .scales = 3}, naive::random_profiles(3, {1, 5, 5}, random));
  const Features atlas = network.forward(pixels);
  const Window last = network.scales(1).back();
  Image image(pixels.shape);
  std::ranges::copy(pixels.bytes, image.pixels.begin());
  const Image small = resized(image, last.width, last.height);
  Network plain(small.shape);
  plain.add_layer({.planes = 3}, network.profiles(1));
  EXPECT_EQ(naive::planes_of(atlas, 0, last).cells,
            naive::planes_of(plain.forward_scene(small.pixels.data(), small.shape, 1, {0, 0, last.width, last.height}))
                .cells);
  EXPECT_THAT(naive::planes_of(atlas, 0, {last.width, last.y, 45 - last.width, last.height}).cells, testing::Each(0));
}

TEST(Hmax, GaborsAreThoseOfMutchAndLowe) {
  const Profiles gabors = hmax_gabors(4, {1, 11, 11});
  const auto formula = [](double u, double v) {
    return std::exp(-(u * u + 0.09 * v * v) / (2 * 4.5128 * 4.5128)) * std::cos(2 * std::numbers::pi * u / 5.641);
  };
  const float* first = gabors.profile(0);
  const double gain = (first[5 * 11 + 5] - first[0]) / formula(0, 0);  // The corner lies outside the circle.
  EXPECT_NEAR(first[7 * 11 + 8] - first[0], gain * formula(3, 2), 1e-6);
  EXPECT_NEAR(gabors.profile(2)[8 * 11 + 7], first[7 * 11 + 8], 1e-6);
  EXPECT_NEAR(std::accumulate(first, first + 121, 0.0), 0, 1e-5);
  EXPECT_NEAR(std::inner_product(first, first + 121, first, 0.0), 1, 1e-5);
}

TEST(Hmax, BlankAndSmallImages) {
  const Network network = small_hmax(random_dots({1, 110, 110}, 1, 1), 4);
  Features blank(network.shape(0), Encoding::pixel, 1);
  std::ranges::fill(blank.bytes, 0);
  EXPECT_THAT(naive::planes_of(network.forward(blank)).cells,
              testing::Each(testing::AllOf(testing::Gt(0), testing::Lt(1))));
  EXPECT_THAT(refusal([&] { small_hmax(blank, 1); }), HasSubstr("the images are blank"));
  EXPECT_THAT(refusal([] { small_hmax(random_dots({1, 64, 200}, 1, 1), 4); }), HasSubstr("templates of 12×12"));
  EXPECT_THAT(refusal([] { small_hmax(random_dots({1, 15, 15}, 1, 1), 1); }), HasSubstr("too small"));
}

}  // namespace
}  // namespace hfm
