#include "hfm/detect/detector.h"

#include <numeric>

#include "hfm/base/random.h"
#include "hfm/learn/learn.h"
#include "support/testing.h"

namespace hfm {
namespace {

Image speckled(Shape shape, uint64_t seed) {
  Image small({shape.planes, shape.height / 3, shape.width / 3});
  Random random(seed, "speckles");
  for (uint8_t& pixel : small.pixels) pixel = uint8_t(random.bits());
  return resized(small, shape.width, shape.height);
}

/// Random profiles, with ratios that are whole across and not whole down.
Network random_network() {
  Network network({1, 30, 40});
  for (const LayerSettings& layer : {LayerSettings{.planes = 5, .profiles = ProfileKind::random, .ratio = 2},
                                     LayerSettings{.planes = 12, .profiles = ProfileKind::random, .ratio = 2}}) {
    const Features input(network.shape(network.depth()), Encoding::pixel, 0);
    network.add_layer(layer, learn_profiles(layer, network.depth() + 1, {}, input, 1));
  }
  return network;
}

/// Linear functions that are the features of some patches, and so answer to those.
Bundle template_arrays(const Network& network, const std::vector<Image>& patches) {
  const Shape window = network.shape(network.depth());
  LinearFunctions functions;
  for (const Image& patch : patches) {
    Features pixels(patch.shape, Encoding::pixel, 1);
    std::ranges::copy(patch.pixels, pixels.row(0));
    std::vector<float> values(window.cells());
    network.forward(pixels).values(0, values.data());
    for (size_t plane = 0; plane < size_t(window.planes); ++plane) {
      const auto cells = std::span(values).subspan(plane * window.plane_cells(), window.plane_cells());
      const float mean = std::accumulate(cells.begin(), cells.end(), 0.0F) / float(cells.size());
      for (const float value : cells) functions.weights.push_back((value - mean) / 200);
    }
    functions.bias.push_back(0);
  }
  Bundle arrays;
  PeakDetector::save(functions, window, arrays);
  Calibration{40, 30}.save(arrays);
  return arrays;
}

const DetectorSettings kPlainDetector{.examples = DetectorExamples::views, .sigma = 0.5, .overhang = 0};

TEST(DetectorIsa, FindsPlantedPatchesAtTheirScaleHoweverTheSceneIsTiled) {
  const Network network = random_network();
  const Image scene = speckled({1, 210, 300}, 1);
  const Bundle arrays =
      template_arrays(network, {mirrored_crop(scene, 20, 15, 40, 30), mirrored_crop(scene, 200, 150, 40, 30)});
  const Detector detector(network, kPlainDetector, arrays, 2);
  const std::vector<Detection> found = detector.find(scene, {});
  EXPECT_THAT((std::vector{std::pair(found.at(0).label, found[0].box), {found.at(1).label, found[1].box}}),
              testing::UnorderedElementsAre(std::pair(0, Box{20, 15, 40, 30}), std::pair(1, Box{200, 150, 40, 30})));
  for (const int tile : {17, 100}) EXPECT_EQ(Detector(network, kPlainDetector, arrays, 2, tile).find(scene, {}), found);
  const Detection large = detector.find(resized(scene, 600, 420), {1, 4}).at(0);
  EXPECT_EQ(large.box, (large.label == 0 ? Box{40, 30, 80, 60} : Box{400, 300, 80, 60}));

  Image map({1, 1, 2});
  map.pixels = {0, 128};
  const std::vector<Detection> attended = detector.find(scene, {}, &map);
  EXPECT_EQ(attended.at(0).label, 1);
  EXPECT_FLOAT_EQ(attended[0].score, found[found[0].label == 1 ? 0 : 1].score * 128 / 255);
  for (const Detection& each : attended) EXPECT_GE(each.box.centre_x(), 150);
}

TEST(Detector, FindsNothingInSmallOrBlankImages) {
  const Network network = random_network();
  const Detector detector(network, kPlainDetector, template_arrays(network, {speckled({1, 30, 40}, 1)}), 1);
  EXPECT_TRUE(detector.find(speckled({1, 29, 400}, 2), {}).empty());
  EXPECT_TRUE(detector.find(Image({1, 1, 1}), {0.5, 2}).empty());
  Image grey({1, 100, 100});
  std::ranges::fill(grey.pixels, 200);
  EXPECT_TRUE(detector.find(grey, {0.5, 2}).empty());
}

TEST(Detector, RefusesArraysThatDoNotSuit) {
  const Network network = random_network();
  Bundle arrays = template_arrays(network, {speckled({1, 30, 40}, 1)});
  EXPECT_THAT(refusal([&] { Detector(network, kPlainDetector, arrays, 2); }), HasSubstr("detector/weights"));
  Calibration{0, 30}.save(arrays);
  EXPECT_THAT(refusal([&] { Detector(network, kPlainDetector, arrays, 1); }), HasSubstr("detector/size"));
}

}  // namespace
}  // namespace hfm
