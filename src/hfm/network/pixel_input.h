#pragma once

#include "hfm/kernels/correlate.h"
#include "hfm/network/layer_settings.h"

namespace hfm {

/// The pixels as a layer sees them, after its `gray` and `shrink`. Rows and columns that are left over are dropped.
Shape reduced_shape(const LayerSettings& layer, Shape pixels);
/// The result lies in `room`, unless it is `pixels` as they are.
PlaneView reduced_pixels(const LayerSettings& layer, const PlaneView& pixels, Buffer<uint8_t>& room);
/// The same for a batch.
Features reduced_pixels(const LayerSettings& layer, const Features& pixels);

}  // namespace hfm
