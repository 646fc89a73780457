#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "hfm/image/image.h"
#include "hfm/synth/box.h"

namespace hfm {

using BoxColour = std::array<uint8_t, 3>;

/// A picture with three planes, to draw on.
Image in_colour(const Image& image);
void draw_box(const Box& box, BoxColour colour, int thickness, Image& picture);

/// `scene` in colour, with a box, a label and a score for each detection.
Image drawn_detections(const Image& scene, std::span<const Detection> detections,
                       const std::vector<std::string>& labels);

}  // namespace hfm
