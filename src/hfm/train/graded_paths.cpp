#include "hfm/train/graded_paths.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "hfm/base/text.h"

namespace hfm {

bool fits_graded_paths(const InputSettings& input) { return std::min(input.width, input.height) >= 16; }

std::vector<LayerSettings> graded_paths(const InputSettings& input, double original_side,
                                        const std::vector<LayerSettings>& others) {
  constexpr double kPresetSide = 128, kOthersSide = 64, kEnlarged = 0.6;
  const double side = std::sqrt(double(input.width) * input.height), shorter = std::min(input.width, input.height);
  // Smaller images keep their count of cells, down to two pixels for each. Larger ones get more cells, and detail.
  const double finest = original_side > 0 && original_side < kEnlarged * side ? 1 : 0.5;
  const double scale = std::min(std::clamp(std::round(4 * side / kPresetSide) / 4, finest, 1.0), shorter / 32);
  const auto shrink_to = [&](double wanted) { return int(std::clamp(std::round(side / wanted), 1.0, shorter / 8)); };
  std::vector<LayerSettings> layers = make_recipe("graded").layers;
  for (LayerSettings& layer : layers) {
    if (layer.shrink > 1) layer.shrink = shrink_to(kPresetSide / layer.shrink);
    if (layer.pooling != Pooling::gaussian) continue;
    layer.ratio *= scale;
    layer.sigma *= scale;
  }
  for (size_t i = 0; i < others.size(); ++i) {
    LayerSettings& added = layers.emplace_back(others[i]);
    if (i == 0) added.from = 0, added.shrink = shrink_to(kOthersSide);
  }
  return layers;
}

Blend prior_blend(const Network& network) {
  Blend blend;
  for (const int end : network.path_ends()) {
    const LayerSettings& layer = network.settings(end);
    const bool has_grids = layer.pooling == Pooling::grids;
    blend.grids.push_back(has_grids ? layer.grid_sides() : std::vector<int>());
    blend.paths.push_back(!has_grids ? 0 : blend.paths.empty() ? 2 : 1);
  }
  if (std::ranges::count(blend.paths, 0) == std::ssize(blend.paths)) std::ranges::fill(blend.paths, 1);
  return blend;
}

Network keep_blend(const Network& network, const Blend& blend, Recipe& recipe) {
  const std::vector<double> weights = blend.of_blocks();
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  const std::vector<int> ends = network.path_ends();
  std::map<int, LayerSettings> kept;
  std::vector<std::string> shares;
  auto weight = weights.begin();
  for (size_t path = 0; path < ends.size(); ++path) {
    std::vector<std::string> sides;
    for (size_t grid = 0; grid < std::max<size_t>(blend.grids[path].size(), 1); ++grid, ++weight) {
      if (*weight == 0) continue;
      shares.push_back(fmt::format("{:.3g}", *weight / sum));
      if (!blend.grids[path].empty()) sides.push_back(std::to_string(blend.grids[path][grid]));
    }
    if (blend.paths[path] == 0) continue;
    for (const int layer : network.path_to(ends[path])) kept.emplace(layer, recipe.layers[size_t(layer - 1)]);
    if (!sides.empty()) kept[ends[path]].grids = joined(sides, ",");
  }
  recipe.head.blend = joined(shares, ",");
  recipe.layers.clear();
  Network smaller(network.shape(0));
  for (auto& [number, layer] : kept) {
    if (layer.from > 0) layer.from = 1 + int(std::distance(kept.begin(), kept.find(layer.from)));
    recipe.layers.push_back(layer);
    smaller.add_layer(layer, network.banks(number));
  }
  return smaller;
}

}  // namespace hfm
