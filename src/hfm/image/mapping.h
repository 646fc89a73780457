#pragma once

// From the values that files and arrays hold to the intensities that a network sees.

#include "hfm/image/raster.h"

namespace hfm {

/// Eight-bit data that span fewer levels are stretched.
constexpr double kFaintBytes = 64;

/// The values that become black and white in a deep image, or in one of eight bits. `own_white` serves a deep one where
/// `input` gives no white.
ValueSpan mapped_span(const InputSettings& input, bool deep, double own_white = 0);

inline bool keeps_bytes(const InputSettings& input) { return mapped_span(input, false) == ValueSpan{0, 255}; }

/// The share of `values` that lies within `mapped`, or nearly so.
double share_kept(ValueSpan values, ValueSpan mapped);

/// The picture in eight bits. Refuses one that the mapping would flatten or saturate, by the limits in `input`.
Raster to_intensities(Raster raster, const InputSettings& input);

}  // namespace hfm
