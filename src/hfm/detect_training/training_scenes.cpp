#include "hfm/detect_training/training_scenes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <opencv2/core.hpp>

#include "hfm/detect/descriptor.h"

namespace hfm {

void TrainingScene::map_boxes(const std::function<Box(const Box&)>& change) {
  for (Detection& object : objects) object.box = change(object.box);
  for (IgnoredBox& region : ignored) region.box = change(region.box);
}

void TrainingScene::resize(double zoom_x, double zoom_y) {
  const Shape before = image.shape;
  const auto length = [](double pixels) { return std::max(1, int(std::lround(pixels))); };
  const int width = length(before.width * zoom_x), height = length(before.height * zoom_y);
  if (width == before.width && height == before.height) return;
  image = resized(image, width, height);
  map_boxes([&](const Box& box) { return scaled(box, double(width) / before.width, double(height) / before.height); });
}

void TrainingScene::flip(unsigned flips) {
  if (flips == 0) return;
  const auto [planes, height, width] = image.shape;
  const bool across = (flips & kFlipAcross) != 0, down = (flips & kFlipDown) != 0, turned = (flips & kTranspose) != 0;
  Image result(turned ? Shape{planes, width, height} : image.shape);
  for (int plane = 0; plane < planes; ++plane) {
    cv::Mat from(height, width, CV_8U, image.plane(plane));
    cv::Mat to(result.shape.height, result.shape.width, CV_8U, result.plane(plane));
    // To OpenCV, 1 mirrors left and right, 0 top and bottom, and −1 both.
    if (across || down) cv::flip(from, turned ? from : to, across && down ? -1 : int(across));
    if (turned) cv::transpose(from, to);
  }
  map_boxes([&](Box box) {
    if (across) box.x = image.shape.width - box.x - box.width;
    if (down) box.y = image.shape.height - box.y - box.height;
    return turned ? Box{box.y, box.x, box.height, box.width} : box;
  });
  image = std::move(result);
}

const Detection& draw_balanced(std::span<const Detection> objects, std::span<const size_t> class_sizes,
                               Random& random) {
  std::vector<double> sums;
  double sum = 0;
  for (const Detection& object : objects) {
    sums.push_back(sum += class_sizes.empty() ? 1 : 1 / std::sqrt(double(class_sizes[size_t(object.label)])));
  }
  return objects[size_t(std::ranges::lower_bound(sums, random.uniform(0, sum)) - sums.begin())];
}

unsigned flip_of_turn(unsigned flips, size_t turn) {
  unsigned chosen = 0;
  for (turn %= size_t{1} << std::popcount(flips); turn > 0; --turn) chosen = (chosen - flips) & flips;
  return chosen;
}

}  // namespace hfm
