#pragma once

#include <cstdint>

#include "hfm/base/features.h"
#include "hfm/learn/learn_settings.h"
#include "hfm/network/layer_settings.h"
#include "hfm/network/profiles.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// Whether the layer's profiles depend on its input. If not, `learn_profiles` needs only its shape, and no rows.
bool learns_from_input(const LayerSettings& layer);
/// Whether that is work enough for the ranks to divide.
bool ranks_divide_learning(const LayerSettings& layer);

/// The profiles of layer `number` (from 1), given its input for `learn.images` views, in any encoding.
/// Collective, with the same arguments on every rank. It gives the same bytes for any numbers of ranks and threads.
Profiles learn_profiles(const LayerSettings& layer, int number, const LearnSettings& learn, const Features& input,
                        uint64_t seed, const Group& group = {});

}  // namespace hfm
