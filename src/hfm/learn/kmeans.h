#pragma once

#include <cstdint>

#include "hfm/learn/learn_settings.h"
#include "hfm/network/layer_settings.h"
#include "hfm/network/profiles.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// The centres of a spherical k-means of whitened patches, with the whitening and the patches' mean folded into their
/// weights and bias. Collective, with the same arguments on every rank. The ranks divide the patches, and sum in
/// integers, so the bytes are the same for any numbers of ranks and threads.
Profiles kmeans_profiles(const LayerSettings& layer, int number, const LearnSettings& learn, const Features& input,
                         uint64_t seed, const Group& group = {});

}  // namespace hfm
