#pragma once

#include <span>
#include <string>
#include <vector>

#include "hfm/image/image.h"
#include "hfm/synth/box.h"

namespace hfm {

/// `scene` in colour, with a box, a label and a score for each find.
Image drawn_detections(const Image& scene, std::span<const Detection> finds, const std::vector<std::string>& labels);

}  // namespace hfm
