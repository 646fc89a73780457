#pragma once

// Which values a picture holds. Alpha never counts.

#include "hfm/image/raster.h"

namespace hfm {

void refuse_non_numbers(const Raster& raster);

/// The lowest and the highest of about `most` evenly spread pixels.
ValueSpan extremes(const Raster& raster, size_t most = SIZE_MAX);

/// From the 1st to the 99th percentile, without the values that mark dead pixels and missing data.
ValueSpan percentile_span(const Raster& raster);

/// The same, widened to every level that a block of 2×2 pixels reaches: a small object counts, a hot pixel does not.
ValueSpan value_span(const Raster& raster);

/// Whether neighbouring pixels are no more alike than any others, as in an empty frame.
bool is_noise(const Raster& raster);

/// 1 for fractions, and otherwise the largest value of the fewest bits, at least eight, that hold `brightest`.
double usual_white(double brightest);

}  // namespace hfm
