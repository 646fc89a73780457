#pragma once

#include "hfm/audit/copies.h"

namespace hfm {

/// Adds the sketches of a source's images to `rows`. Collective.
void read_sketches(Stages& stages, const Source& source, const InputSettings& input, ItemRows& rows);
bool is_blank(const uint8_t* sketch);
/// Pictures that are equal, recompressed, resized, darkened or cropped by up to a fifth. Blank ones are copies of none.
/// Collective.
CopyLinks picture_copies(Stages& stages, const Rows& sketches);

}  // namespace hfm
