#pragma once

#include <map>
#include <vector>

#include "hfm/data/source.h"

namespace hfm {

/// Small copies of some of a source's images, by index, for a page. One that cannot be read is empty.
std::map<size_t, Image> read_pictures(const Source& source, std::vector<size_t> indices, const InputSettings& input);

}  // namespace hfm
