#include "hfm/outputs/drawing.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "hfm/outputs/captions.h"

namespace hfm {
namespace {

// Light colours, on which black text can be read.
constexpr std::array<BoxColour, 8> kBoxColours = {{{255, 205, 40},
                                                   {90, 200, 255},
                                                   {120, 230, 110},
                                                   {255, 130, 190},
                                                   {255, 150, 70},
                                                   {185, 160, 255},
                                                   {70, 230, 205},
                                                   {255, 115, 105}}};

cv::Mat plane_of(Image& image, int plane) { return {image.shape.height, image.shape.width, CV_8U, image.plane(plane)}; }

/// Black text on the colour, above the corner of a box if there is room.
void draw_caption(Image ink, const Box& box, BoxColour colour, Image& picture) {
  const int left = std::max(0, std::min(int(box.x), picture.shape.width - ink.shape.width));
  const int top = std::max(0, int(box.y) - ink.shape.height);
  const cv::Rect area = cv::Rect(left, top, ink.shape.width, ink.shape.height) &
                        cv::Rect(0, 0, picture.shape.width, picture.shape.height);
  for (int plane = 0; plane < 3 && !area.empty(); ++plane) {
    const double level = colour[size_t(plane)];
    plane_of(ink, 0)({{}, area.size()}).convertTo(plane_of(picture, plane)(area), CV_8U, -level / 255, level);
  }
}

}  // namespace

Image in_colour(const Image& image) {
  Image picture({3, image.shape.height, image.shape.width});
  for (int plane = 0; plane < 3; ++plane) {
    std::copy_n(image.plane(plane % image.shape.planes), image.shape.plane_cells(), picture.plane(plane));
  }
  return picture;
}

void draw_box(const Box& box, BoxColour colour, int thickness, Image& picture) {
  const cv::Rect frame(cv::Rect2d(box.x, box.y, box.width, box.height));
  for (int plane = 0; plane < 3; ++plane)
    cv::rectangle(plane_of(picture, plane), frame, colour[size_t(plane)], thickness);
}

Image drawn_detections(const Image& scene, std::span<const Detection> detections,
                       const std::vector<std::string>& labels) {
  Image picture = in_colour(scene);
  // The surest come first, and belong on top.
  for (size_t left = detections.size(); left > 0; --left) {
    const auto& [box, label, score] = detections[left - 1];
    const BoxColour colour = kBoxColours[size_t(label) % kBoxColours.size()];
    const double zoom = std::clamp(std::sqrt(box.area()) / 100, 1.0, 40.0);
    draw_box(box, colour, int(zoom), picture);
    draw_caption(caption_ink(fmt::format("{} {:.2f}", labels[size_t(label)], score), zoom), box, colour, picture);
  }
  return picture;
}

}  // namespace hfm
