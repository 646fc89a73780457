#pragma once

#include "hfm/model/recipe.h"
#include "hfm/network/network.h"
#include "hfm/train/choose_head.h"

namespace hfm {

/// Whether the graded preset's layers fit an input of this size.
bool fits_graded_paths(const InputSettings& input);

/// The graded preset's layers, scaled to the input, and then `others` as a path that sees about 64×64 pixels.
/// `original_side` is that of the images before they are fitted.
std::vector<LayerSettings> graded_paths(const InputSettings& input, double original_side,
                                        const std::vector<LayerSettings>& others);

/// Half of the weight for the first path and the rest in equal parts. A path without grids has none, unless no path
/// has grids.
Blend prior_blend(const Network& network);

/// Drops the paths and grids that have no weight from `recipe`, sets its `head.blend`, and returns that network.
Network keep_blend(const Network& network, const Blend& blend, Recipe& recipe);

}  // namespace hfm
