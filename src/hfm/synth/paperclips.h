#pragma once

#include <string_view>

#include "hfm/data/source.h"

namespace hfm {

/// Bent wires in three dimensions, shaded and with masks: `views` grey pictures of each of `objects`, from all around,
/// labelled "clip1" and so on. The seed gives the wires; another `purpose` shows the same ones from other directions.
SharedSource paperclips(int objects, int views, int side, uint64_t seed, std::string_view purpose);

}  // namespace hfm
