#pragma once

#include "hfm/image/image.h"
#include "hfm/pretrained/pretrained_settings.h"

namespace hfm {

/// An image at the network's size, by the rules of timm, torchvision and Pillow, since networks were trained on those.
Image resized_for_network(const Image& image, const PretrainedSettings& settings);

}  // namespace hfm
