#pragma once

#include "hfm/base/features.h"
#include "hfm/base/random.h"

namespace hfm {

/// How often a patch that teaches nothing is drawn again.
constexpr int kTriesForPatch = 10;

/// Writes the stored cells of a square patch from a random place of a random row. What lies outside the input is 0.
void cut_random_patch(const Features& input, Shape patch, Random& random, float* out);

}  // namespace hfm
