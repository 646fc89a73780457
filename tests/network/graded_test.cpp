// Graded layers, grids and paths against their formulas, written out literally in doubles.

#include <numeric>

#include "hfm/base/digest.h"
#include "network/naive.h"
#include "support/testing.h"

namespace hfm {
namespace {

using naive::Planes;

int whole_between(Random& random, int least, int most) { return least + int(random.below(size_t(most - least) + 1)); }

Planes reduced(Planes pixels, const LayerSettings& layer) {
  const int step = layer.shrink;
  Planes out{{layer.gray ? 1 : pixels.shape.planes, pixels.shape.height / step, pixels.shape.width / step}};
  const double count = step * step * (layer.gray ? pixels.shape.planes : 1);
  for (int plane = 0; plane < pixels.shape.planes; ++plane) {
    for (int y = 0; y < out.shape.height * step; ++y) {
      for (int x = 0; x < out.shape.width * step; ++x) {
        out.at(layer.gray ? 0 : plane, y / step, x / step) += std::round(255 * pixels.at(plane, y, x));
      }
    }
  }
  for (double& cell : out.cells) cell = std::round(cell / count) / 255;
  return out;
}

std::vector<double> patch_at(Planes& input, int size, int top, int left) {
  std::vector<double> patch;
  for (int cell = 0; cell < input.shape.planes * size * size; ++cell) {
    patch.push_back(input.at(cell / size / size, std::clamp(top + cell / size % size, 0, input.shape.height - 1),
                             std::clamp(left + cell % size, 0, input.shape.width - 1)));
  }
  return patch;
}

Planes graded_cells(Planes input, const Profiles& profiles, const LayerSettings& layer) {
  const int border = layer.padded ? layer.size / 2 : 0, lost = layer.size - 1 - 2 * border;
  Planes out{{profiles.count, input.shape.height - lost, input.shape.width - lost}};
  for (int y = 0; y < out.shape.height; ++y) {
    for (int x = 0; x < out.shape.width; ++x) {
      const std::vector<double> patch = patch_at(input, layer.size, y - border, x - border);
      const double mean = std::accumulate(patch.begin(), patch.end(), 0.0) / double(patch.size());
      double energy = layer.floor, best = -1e300;
      for (const double cell : patch) energy += std::pow(layer.cell == Cell::pearson ? cell - mean : cell, 2);
      for (int p = 0; p < profiles.count; ++p) {
        const double sum = std::inner_product(patch.begin(), patch.end(), profiles.profile(p), 0.0);
        out.at(p, y, x) = (layer.cell == Cell::linear ? sum : sum / std::sqrt(energy)) + profiles.bias[size_t(p)];
        best = std::max(best, out.at(p, y, x));
      }
      for (int p = 0; p < profiles.count; ++p) {
        out.at(p, y, x) = std::max(0.0, (out.at(p, y, x) - layer.gamma * best) / (1 - layer.gamma) - layer.theta);
      }
    }
  }
  return out;
}

/// The weight of each of `cells` inputs in one of `outputs`.
std::vector<double> pooling_weights(const LayerSettings& layer, int cells, int output, int outputs) {
  std::vector<double> weights;
  for (int cell = 0; cell < cells; ++cell) {
    const double offset = cell - double(output) * cells / outputs;
    const double place = std::clamp((cell + 0.5) * outputs / cells, 0.5, outputs - 0.5);
    weights.push_back(layer.pooling == Pooling::grids             ? std::max(0.0, 1 - std::abs(place - output - 0.5))
                      : layer.pooling == Pooling::none            ? double(cell == output)
                      : std::abs(offset) <= 3 * layer.sigma - 0.5 ? std::exp(-std::pow(offset / layer.sigma, 2) / 2)
                                                                  : 0);
  }
  return weights;
}

double pooled_mean(Planes& cells, const LayerSettings& layer, int plane, int row, int column, Shape pooled) {
  const std::vector<double> down = pooling_weights(layer, cells.shape.height, row, pooled.height);
  const std::vector<double> across = pooling_weights(layer, cells.shape.width, column, pooled.width);
  double sum = 0, total = 0;
  for (int y = 0; y < cells.shape.height; ++y) {
    for (int x = 0; x < cells.shape.width; ++x) {
      const double weight = down[size_t(y)] * across[size_t(x)], value = cells.at(plane, y, x);
      sum += weight * (layer.squares ? value * value : value);
      total += weight;
    }
  }
  return sum / total;
}

std::vector<double> graded_layer(Planes input, const Profiles& profiles, const LayerSettings& layer, Shape shape) {
  Planes cells = graded_cells(std::move(input), profiles, layer);
  std::vector<double> means;
  if (layer.pooling == Pooling::grids) {
    const int finest = layer.grid_sides().back();
    for (const int side : layer.grid_sides()) {
      const size_t first = means.size();
      means.resize(first + size_t(side * side * layer.planes));
      for (int at = 0; at < finest * finest * layer.planes; ++at) {
        const int plane = at % layer.planes, y = at / layer.planes / finest, x = at / layer.planes % finest;
        const int joined = finest / side, place = (y / joined * side + x / joined) * layer.planes + plane;
        means[first + size_t(place)] += pooled_mean(cells, layer, plane, y, x, {1, finest, finest}) / joined / joined;
      }
    }
  } else {
    for (int at = 0; at < int(shape.cells()); ++at) {
      means.push_back(pooled_mean(cells, layer, at / shape.width / shape.height, at / shape.width % shape.height,
                                  at % shape.width, shape));
    }
  }
  for (double& mean : means) mean = std::min(1.0, std::pow(mean, (layer.squares ? 0.5 : 1) * (layer.root ? 0.5 : 1)));
  return means;
}

void add_graded_layer(Network& network, int from, bool may_have_grids, Random& random) {
  const bool plain = random.below(3) == 0;
  LayerSettings layer{
      .planes = whole_between(random, 2, plain || from == 0 ? 9 : 70),
      .size = whole_between(random, 2, 4),
      .cell = plain ? Cell::linear : std::array{Cell::linear, Cell::cosine, Cell::pearson}[random.below(3)],
      .competition = Competition::graded,
      .gamma = random.uniform(0, 0.8),
      .theta = random.uniform(0, 0.05),
      .pooling = plain || random.below(2) == 0 ? Pooling::gaussian : Pooling::none,
      .sigma = random.uniform(0.5, 2),
      .ratio = random.uniform(1, 2),
      .from = from,
      .shrink = from == 0 ? whole_between(random, 1, 2) : 1,
      .gray = from == 0 && random.below(2) == 0,
      .floor = random.uniform(0.01, 1),
      .squares = !plain && random.below(2) == 0,
      .root = random.below(2) == 0,
      .grids = random.below(2) == 0 ? "1,2,4" : "3"};
  if (may_have_grids && !plain && random.below(2) == 0) layer.pooling = Pooling::grids;
  layer.padded = layer.size == 3 && random.below(3) != 0;
  layer.check(network.depth() + 1);
  const int planes = layer.gray ? 1 : network.shape(from).planes;
  Profiles profiles = naive::random_profiles(layer.planes, {planes, layer.size, layer.size}, random);
  for (int p = 0; p < layer.planes; ++p) profiles.bias.push_back(float(random.uniform(-0.05, 0.05)));
  network.add_layer(layer, profiles);
}

/// Layers 2 and 3 both read layer 1, and layer 4 the pixels.
Network random_paths(Random& random, bool with_grids) {
  Network network({random.below(2) == 0 ? 1 : 3, whole_between(random, 34, 40), whole_between(random, 34, 70)});
  add_graded_layer(network, 0, false, random);
  for (const int from : {1, 1, 0}) add_graded_layer(network, from, with_grids, random);
  return network;
}

TEST(GradedIsa, EveryLayerMatchesTheFormulas) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed, "graded");
    const Network network = random_paths(random, true);
    const Features pixels = naive::random_pixels(network.shape(0), 1, random);
    Features joined({1, 1, 1}, Encoding::activity, 0);
    for (int number = 1; number <= network.depth(); ++number) {
      const LayerSettings& layer = network.settings(number);
      Planes input = naive::planes_of(network.forward(pixels, 0, layer.from));
      if (layer.from == 0) input = reduced(input, layer);
      if (layer.from == 0 && (layer.cell != Cell::linear || layer.squares || layer.pooling != Pooling::gaussian)) {
        for (double& cell : input.cells) cell = 2 * std::floor(std::round(255 * cell) / 2) / 255;  // Seven bits.
      }
      const Features found = network.forward(pixels, 0, number);
      const Planes expected{found.shape, graded_layer(input, network.profiles(number), layer, found.shape)};
      ASSERT_EQ(expected.cells.size(), found.shape.cells());
      EXPECT_GT(std::ranges::max(expected.cells), 0.01) << seed << ", layer " << number;
      EXPECT_LT(naive::gap(naive::planes_of(found), expected).largest, 0.005) << seed << ", layer " << number;
      if (number > 1) joined.bytes.insert(joined.bytes.end(), found.bytes.begin(), found.bytes.end());
    }
    EXPECT_EQ(network.forward(pixels).bytes, joined.bytes) << seed;
  }
}

// Stored features must not change with the processor or the threads, nor from one release to the next.
TEST(GradedIsa, FeaturesAreAlwaysTheSameBytes) {
  for (const Division division : {Division::images, Division::planes}) {
    Digest digest;
    run_apart({.threads = 3, .division = division}, [&] {
      for (uint64_t seed = 0; seed < 20; ++seed) {
        Random random(seed, "graded bytes");
        const Network network = random_paths(random, true);
        const Features output = network.forward(naive::random_pixels(network.shape(0), 2, random));
        digest.add(output.bytes.data(), output.bytes.size());
      }
    });
    EXPECT_EQ(digest.hex(), "80e6341e6d077d6de539a676fa8fe03a");
  }
}

TEST(GradedIsa, AWindowOfASceneEqualsThatPartOfTheWhole) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed, "graded scene");
    const Network network = random_paths(random, false);
    const Shape scene{network.shape(0).planes, whole_between(random, 40, 70), whole_between(random, 40, 90)};
    const Features pixels = naive::random_pixels(scene, 1, random);
    const int layer = whole_between(random, 1, network.depth());
    const Shape shape = network.scene_shape(scene, layer);
    Window part{whole_between(random, 0, shape.width - 1), whole_between(random, 0, shape.height - 1)};
    part.width = whole_between(random, 1, shape.width - part.x);
    part.height = whole_between(random, 1, shape.height - part.y);
    const Features whole = network.forward_scene(pixels.row(0), scene, layer, {0, 0, shape.width, shape.height});
    EXPECT_EQ(naive::planes_of(network.forward_scene(pixels.row(0), scene, layer, part)).cells,
              naive::planes_of(whole, 0, part).cells)
        << seed;
  }
}

TEST(Graded, SavingAndLoadingChangesNothing) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed, "graded file");
    const Network network = random_paths(random, true);
    Bundle bundle;
    network.save(bundle);
    const Network loaded = Network::load(
        bundle, network.shape(0), {network.settings(1), network.settings(2), network.settings(3), network.settings(4)});
    const Features pixels = naive::random_pixels(network.shape(0), 1, random);
    EXPECT_EQ(loaded.forward(pixels).bytes, network.forward(pixels).bytes) << seed;
  }
}

TEST(Graded, ContradictionsAreRefused) {
  const auto refusal_of = [](const LayerSettings& layer) { return refusal([&] { layer.check(2); }); };
  EXPECT_THAT(refusal_of({.cell = Cell::cosine}), HasSubstr("layer2.competition must be graded"));
  EXPECT_THAT(refusal_of({.competition = Competition::graded, .gamma = 1}), HasSubstr("layer2.gamma"));
  EXPECT_THAT(refusal_of({.from = 2}), HasSubstr("layer2.from"));
  EXPECT_THAT(refusal_of({.shrink = 2}), HasSubstr("reads the pixels"));
  for (const char* grids : {"", "2,3", "4,2", "1.5", "a"}) {
    EXPECT_THAT(refusal_of({.competition = Competition::graded, .pooling = Pooling::grids, .grids = grids}),
                HasSubstr("layer2.grids"));
  }
}

}  // namespace
}  // namespace hfm
