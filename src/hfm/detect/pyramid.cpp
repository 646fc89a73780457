#include "hfm/detect/pyramid.h"

#include <algorithm>

#include <opencv2/imgproc.hpp>

#include "hfm/base/error.h"
#include "hfm/detect/grid.h"

namespace hfm {
namespace {

constexpr size_t kPixelChannels = 8;

/// Fills the channels from `first` on: light and dark, two pairs of opponent colours, and lighter and darker than the
/// surroundings. `image` has a pixel for each position.
void add_pixel_channels(const Image& image, size_t first, PyramidLevel& level) {
  // In 256ths. They balance these channels against the network's.
  constexpr int kBrightness = 32, kColour = 400, kContrast = 190;
  constexpr int kSurroundings = 9;
  const int planes = image.shape.planes;
  const uint8_t *red = image.plane(0), *green = image.plane(1 % planes), *blue = image.plane(2 % planes);
  cv::Mat grey(level.height, level.width, CV_8U), around;
  const size_t positions = grey.total();
  for (size_t i = 0; i < positions; ++i) grey.data[i] = uint8_t((red[i] + green[i] + blue[i] + 1) / 3);
  cv::blur(grey, around, {kSurroundings, kSurroundings}, {-1, -1}, cv::BORDER_REPLICATE);
  for (size_t i = 0; i < positions; ++i) {
    uint8_t* out = &level.values[i * level.channels + first];
    const auto put = [&out](int value) { *out++ = uint8_t(std::clamp((value + 128) >> 8, 0, 127)); };
    put(kBrightness * grey.data[i]);
    put(kBrightness * (255 - grey.data[i]));
    for (const int difference : {kColour * (red[i] - green[i]), kColour * (red[i] + green[i] - 2 * blue[i]) / 2,
                                 kContrast * (grey.data[i] - around.data[i])}) {
      put(difference);
      put(-difference);
    }
  }
}

PyramidLevel make_level(const Network& network, const Image& image, Shape base, int tile) {
  const Shape shape = network.scene_shape(image.shape, network.depth());
  const Grid grid(network, false);
  PyramidLevel level{.height = shape.height,
                     .width = shape.width,
                     .channels = pyramid_channels(network),
                     .zoom_x = double(image.shape.width) / base.width / grid.stride_x(),
                     .zoom_y = double(image.shape.height) / base.height / grid.stride_y(),
                     .shift_x = 0.5 / grid.stride_x(),
                     .shift_y = 0.5 / grid.stride_y()};
  if (shape.cells() == 0) return level;
  level.values.resize(shape.plane_cells() * level.channels);
  if (size_t(shape.planes) + kPixelChannels < level.channels) std::ranges::fill(level.values, 0);
  for_each_part(shape, std::max(1, int(tile / grid.stride_x())), [&](Window window) {
    Features part = network.forward_scene(image.pixels.data(), image.shape, network.depth(), window);
    for (size_t y = 0; y < size_t(window.height); ++y) {
      const size_t first = (size_t(window.y) + y) * size_t(shape.width) + size_t(window.x);
      cv::transpose(
          cv::Mat(shape.planes, window.width, CV_8U, part.row(0) + y * size_t(window.width), part.shape.plane_cells()),
          cv::Mat(window.width, shape.planes, CV_8U, &level.values[first * level.channels], level.channels));
    }
  });
  add_pixel_channels(resized(image, shape.width, shape.height), size_t(shape.planes), level);
  return level;
}

}  // namespace

size_t pyramid_channels(const Network& network) {
  check_for_scenes(network);
  const int last = network.depth();
  if (network.encoding(last) != Encoding::activity) {
    refuse("a detector that learns from scenes reads activities, so it needs a last layer with a competition");
  }
  return round_up(size_t(network.shape(last).planes) + kPixelChannels, kChannelBlock);
}

Pyramid make_pyramid(const Network& network, const Image& image, int levels, int tile) {
  Pyramid pyramid;
  pyramid.push_back(make_level(network, image, image.shape, tile));
  for (Image half; int(pyramid.size()) < levels;) {
    const Image& whole = pyramid.size() == 1 ? image : half;
    half = resized(whole, divide_up(whole.shape.width, 2), divide_up(whole.shape.height, 2));
    pyramid.push_back(make_level(network, half, image.shape, tile));
  }
  return pyramid;
}

}  // namespace hfm
