#pragma once

#include <cstdint>

#include "base/features.h"
#include "learn/learn_settings.h"
#include "network/layer_settings.h"
#include "network/profiles.h"

namespace hfm {

/// Whether the layer's profiles depend on its input. If not, `learn_profiles` needs only its shape, and no rows.
bool learns_from_input(const LayerSettings& layer);

/// The profiles of layer `number` (from 1), given its input for `learn.images` views, in any encoding.
/// It uses this rank's threads, and gives the same bytes for any number of them.
Profiles learn_profiles(const LayerSettings& layer, int number, const LearnSettings& learn, const Features& input,
                        uint64_t seed);

}  // namespace hfm
