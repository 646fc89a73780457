#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/image.h"
#include "synth/box.h"

namespace hfm {

/// `scene` in colour, with a box, a label and a score for each find.
Image drawn_finds(const Image& scene, std::span<const Find> finds, const std::vector<std::string>& labels);

}  // namespace hfm
