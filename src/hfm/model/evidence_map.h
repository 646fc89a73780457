#pragma once

#include "hfm/model/model.h"

namespace hfm {

/// The features of the head's layer, for images that were read with the model's input.
Features head_features(const Model& model, std::vector<Image> images);

/// Where in an image the evidence for a class lies: for each pixel, how much of the class's lead over the others is
/// lost when a patch around it is smoothed away. `image` is the model's input. The result is one plane of floats.
Features evidence_map(const Model& model, const Image& image, int label);

}  // namespace hfm
