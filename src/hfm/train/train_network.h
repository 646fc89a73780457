#pragma once

// The first half of training, which classifiers and detectors share.

#include <cstdint>
#include <span>

#include "hfm/arrays/store.h"
#include "hfm/data/source.h"
#include "hfm/model/recipe.h"
#include "hfm/network/network.h"
#include "hfm/synth/clutter.h"

namespace hfm {

/// `input` with the size, colour and range that it leaves open taken from the images: about 64×64, in their
/// proportions. It tells how far the images shrink. Collective.
InputSettings resolve_input(const Context& context, const Source& source, InputSettings input);

/// Learns one layer after the other from views of the images whose class is not −1. `recipe.input` must be resolved.
/// With a store, each layer's profiles are kept there; `clutter_key` then says what the clutter is.
/// Where a layer takes its theta from the images, that is written into `recipe`. Collective; every rank gets the
/// network.
Network learn_network(const Context& context, const Source& source, std::span<const int> class_of_image, Recipe& recipe,
                      const Clutter& clutter, uint64_t seed, Store* store = nullptr,
                      const std::string& clutter_key = "");

}  // namespace hfm
