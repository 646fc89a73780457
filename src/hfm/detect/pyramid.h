#pragma once

#include <vector>

#include "hfm/box_kernels/box_pooling.h"
#include "hfm/image/image.h"
#include "hfm/network/network.h"

namespace hfm {

/// An image's channels at one size: the network's last layer, and then brightness, colour and local contrast.
struct PyramidLevel {
  Buffer<uint8_t> values;
  int height = 0, width = 0;
  size_t channels = 0;
  double zoom_x = 1, zoom_y = 1;    ///< Its positions for each pixel of the image that the pyramid was made from.
  double shift_x = 0, shift_y = 0;  ///< How far the image's corner lies before the first position.

  ChannelView view() const { return {values.data(), height, width, channels}; }
};

/// Each level has half the width and height of the one before.
using Pyramid = std::vector<PyramidLevel>;

/// Refuses a network that cannot give a pyramid.
size_t pyramid_channels(const Network& network);

/// With this rank's threads, in tiles of about `tile` pixels each way, on which the result does not depend.
Pyramid make_pyramid(const Network& network, const Image& image, int levels, int tile);

}  // namespace hfm
