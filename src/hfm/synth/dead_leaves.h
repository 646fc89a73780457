#pragma once

#include "hfm/base/random.h"
#include "hfm/image/image.h"

namespace hfm {

/// Ellipses of random shade that fall on each other, with a power law of sizes, as things in photographs have.
Image dead_leaves(Shape shape, Random& random);

}  // namespace hfm
