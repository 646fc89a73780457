#pragma once

// The profiles of the hmax model.

#include <cstdint>
#include <vector>

#include "hfm/base/features.h"
#include "hfm/network/geometry.h"
#include "hfm/network/profiles.h"

namespace hfm {

/// Templates for layer `number`, cut from random places of its input at any scale that holds them, passing over those
/// that are partly blank. Those for `rbf` cells keep their values; others get unit norm.
Profiles imprint(const LayerSettings& layer, int number, const Features& input, const std::vector<Window>& scales,
                 uint64_t seed);

/// White dots on black, of another size and density in each image.
Features random_dots(Shape shape, size_t count, uint64_t seed);

/// Mutch and Lowe's Gabor filters, in proportion to their side of 11.
Profiles hmax_gabors(int orientations, Shape shape);

}  // namespace hfm
