#pragma once

#include <cstdint>
#include <vector>

#include "hfm/learn/learn_settings.h"
#include "hfm/network/network.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// The profiles of a layer on top of `below`, a bank for each of its sizes. `input` is the layer that it reads, for
/// `learn.images` views; it needs no rows unless `learns_from_input(layer)`. Only NMFSC and k-means use `group`.
std::vector<Profiles> learn_banks(const Network& below, const LayerSettings& layer, const LearnSettings& learn,
                                  const Features& input, uint64_t seed, const Group& group = {});

}  // namespace hfm
