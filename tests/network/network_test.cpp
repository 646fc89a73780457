#include "hfm/network/network.h"

#include "hfm/base/digest.h"
#include "hfm/parallel/threads.h"
#include "network/naive.h"
#include "support/testing.h"

namespace hfm {
namespace {

int between(Random& random, int least, int most) { return least + int(random.below(size_t(most - least) + 1)); }

/// Up to three layers of any shape. With `binary`, all of them compete.
Network random_network(Random& random, bool binary) {
  Network network({random.below(2) == 0 ? 1 : 3, between(random, 9, 40), between(random, 9, 75)});
  for (int layer = between(random, 1, 3); layer > 0; --layer) {
    const Shape input = network.shape(network.depth());
    LayerSettings settings{
        .planes = between(random, 1, random.below(4) == 0 ? 37 : 9),
        .size = 1 + 2 * between(random, 0, 3),
        .cell = random.below(3) == 0 ? Cell::abs : Cell::linear,
        .competition = binary || random.below(2) == 0 ? Competition::winner_takes_most : Competition::none,
        .gamma = random.uniform(0.5, 1),
        .theta = random.uniform(0, 0.2),
        .sigma = random.uniform(0.2, 3)};
    settings.padded = std::min(input.width, input.height) < 8 || random.below(4) != 0;
    if (random.below(2) == 0) {
      settings.ratio = between(random, 1, 3);
    } else {
      settings.width = between(random, 1, input.width + 3);
      settings.height = between(random, 1, input.height + 3);
    }
    const Shape each = settings.padded ? Shape{input.planes, settings.size, settings.size}
                                       : Shape{input.planes, between(random, 1, 6), between(random, 1, 6)};
    Profiles profiles = naive::random_profiles(settings.planes, each, random);
    for (int p = 0; p < profiles.count && !settings.padded; ++p)
      profiles.bias.push_back(float(random.uniform(-.2, .2)));
    network.add_layer(settings, profiles);
  }
  return network;
}

TEST(NetworkIsa, EveryLayerMatchesTheFormulas) {
  for (uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed, "network");
    const Network network = random_network(random, seed % 2 == 0);
    Features planes = naive::random_pixels(network.shape(0), 1, random);
    const Features at_once = network.forward(planes);
    for (int layer = 1; layer <= network.depth(); ++layer) {
      const LayerSettings& settings = network.settings(layer);
      const Shape shape = network.shape(layer);
      const naive::Planes simple = naive::simple_cells(naive::planes_of(planes), network.profiles(layer), settings);
      const bool from_reals = planes.encoding == Encoding::real;
      planes = network.forward(planes, layer - 1, layer);
      const naive::Gap gap = naive::gap(naive::planes_of(planes),
                                        naive::gaussian_pooling(simple, settings.sigma, shape.height, shape.width));
      // Reals are rounded on their way in, which can tip a close competition. Other inputs are exact.
      const double allowed = planes.encoding == Encoding::real ? 1e-4 : 0.006;
      EXPECT_LT(from_reals ? gap.mean : gap.largest, from_reals ? 0.01 : allowed) << seed << ", layer " << layer;
    }
    EXPECT_EQ(planes.bytes, at_once.bytes) << seed;
  }
}

// Stored features must not change with the processor, nor from one release to the next.
TEST(NetworkIsa, FeaturesAreAlwaysTheSameBytes) {
  Digest digest;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed, "bytes");
    const Network network = random_network(random, seed % 2 == 0);
    const Features output = network.forward(naive::random_pixels(network.shape(0), 2, random));
    digest.add(output.bytes.data(), output.bytes.size());
  }
  EXPECT_EQ(digest.hex(), "368c4cdcdca78d0a0697133391102a8c");
}

TEST(NetworkIsa, ThreadsMayDivideImagesOrPlanes) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed, "division");
    const Network network = random_network(random, seed % 2 == 0);
    const Features pixels = naive::random_pixels(network.shape(0), 5, random);
    const Features by_planes = run_in({.division = Division::planes}, [&] { return network.forward(pixels); });
    Features streamed(by_planes.shape, by_planes.encoding, 5);
    run_in({.division = Division::images}, [&] {
      network.stream(pixels, 0, network.depth(), [&](Range rows, const uint8_t* cells) {
        std::copy_n(cells, rows.size() * streamed.row_bytes(), streamed.row(rows.begin));
      });
    });
    EXPECT_EQ(by_planes.bytes, streamed.bytes) << seed;
  }
}

TEST(NetworkIsa, AWindowOfASceneIsThatPartOfTheWhole) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed, "scene");
    const Network network = random_network(random, seed % 2 == 0);
    const int layer = between(random, 0, network.depth());
    const Features patch = naive::random_pixels(network.shape(0), 1, random);
    const Shape own = network.shape(layer);
    EXPECT_EQ(network.forward_scene(patch.row(0), patch.shape, layer, {0, 0, own.width, own.height}).bytes,
              network.forward(patch, 0, layer).bytes);

    const Features scene = naive::random_pixels({patch.shape.planes, 90, 131}, 1, random);
    const Shape shape = network.scene_shape(scene.shape, layer);
    const Features whole = network.forward_scene(scene.row(0), scene.shape, layer, {0, 0, shape.width, shape.height});
    Window window{between(random, 0, shape.width - 1), between(random, 0, shape.height - 1)};
    window.width = between(random, 1, shape.width - window.x);
    window.height = between(random, 1, shape.height - window.y);
    EXPECT_EQ(naive::planes_of(network.forward_scene(scene.row(0), scene.shape, layer, window)).cells,
              naive::planes_of(whole, 0, window).cells)
        << seed;
  }
}

TEST(Network, AnAxisOfASceneKeepsTheTrainingRatio) {
  Random random(1, "ratio");
  Network network({1, 64, 64});
  network.add_layer({.planes = 2, .width = 15, .height = 15}, naive::random_profiles(2, {1, 5, 5}, random));
  EXPECT_EQ(network.scene_shape({1, 257, 256}, 1), (Shape{2, 61, 60}));
  network.add_layer({.pooling = Pooling::none, .padded = false}, naive::random_profiles(3, {2, 15, 15}, random));
  EXPECT_EQ(network.scene_shape({1, 256, 256}, 2), (Shape{3, 46, 46}));
  EXPECT_EQ(network.scene_shape({1, 256, 40}, 2).cells(), 0U);
}

TEST(Network, FlatAreasStaySilent) {
  Random random(1, "flat");
  Network network({3, 20, 20});
  network.add_layer({.theta = 0, .padded = false}, [&] {
    Profiles profiles(8, {3, 5, 5});
    profiles.weights = naive::random_profiles(24, {1, 5, 5}, random).weights;
    return profiles;
  }());
  Features white(network.shape(0), Encoding::pixel, 1);
  std::ranges::fill(white.bytes, 255);
  EXPECT_THAT(network.forward(white).bytes, testing::Each(0));
}

TEST(Network, ASavedNetworkIsTheSameNetwork) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed, "saved");
    const Network network = random_network(random, false);
    Bundle bundle;
    network.save(bundle);
    std::vector<LayerSettings> layers;
    for (int layer = 1; layer <= network.depth(); ++layer) layers.push_back(network.settings(layer));
    const Network loaded = Network::load(bundle, network.shape(0), layers);
    EXPECT_EQ(loaded.profiles(loaded.depth()).weights, network.profiles(network.depth()).weights);
    const Features pixels = naive::random_pixels(network.shape(0), 1, random);
    EXPECT_EQ(loaded.forward(pixels).bytes, network.forward(pixels).bytes) << seed;
  }
}

TEST(Network, RefusesProfilesThatDoNotSuit) {
  Network network({1, 8, 8});
  EXPECT_THAT(refusal([&] { network.add_layer({}, Profiles(2, {1, 4, 4})); }), HasSubstr("odd"));
  EXPECT_THAT(refusal([&] { network.add_layer({}, Profiles(2, {3, 5, 5})); }), HasSubstr("its input has 1"));
  EXPECT_THAT(refusal([&] { network.add_layer({.padded = false}, Profiles(2, {1, 9, 9})); }), HasSubstr("only 8×8"));
  EXPECT_THAT(refusal([&] { network.shape(1); }), HasSubstr("no layer 1"));
}

}  // namespace
}  // namespace hfm
