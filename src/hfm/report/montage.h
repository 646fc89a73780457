#pragma once

#include <span>

#include "hfm/image/image.h"
#include "hfm/network/profiles.h"

namespace hfm {

/// Images side by side with a line between them, `columns` in a row; 0 makes the whole about twice as wide as high.
/// They may differ in size, and in being grey or in colour. Each pixel becomes `zoom` × `zoom`.
Image montage(std::span<const Image> tiles, int columns = 0, int zoom = 1);

/// A layer's profiles: blue for negative weights and red for positive ones, each scaled by its own largest.
/// Profiles of one input plane form a grid; others have a column each, with a row for each input plane.
Image profiles_picture(const Profiles& profiles, int zoom = 1);

/// The planes of one row, in grey on one scale. Bytes keep their own scale, and floats span their range.
Image planes_picture(const Features& features, size_t row = 0, int zoom = 1);

/// The image in grey, tinted red where the plane of `evidence` is positive and blue where it is negative.
Image evidence_picture(const Image& image, const Features& evidence);

}  // namespace hfm
