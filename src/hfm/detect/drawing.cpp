#include "hfm/detect/drawing.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <opencv2/imgproc.hpp>

namespace hfm {
namespace {

// Light colours, on which black text can be read.
constexpr std::array<std::array<uint8_t, 3>, 8> kBoxColours = {{{255, 205, 40},
                                                                {90, 200, 255},
                                                                {120, 230, 110},
                                                                {255, 130, 190},
                                                                {255, 150, 70},
                                                                {185, 160, 255},
                                                                {70, 230, 205},
                                                                {255, 115, 105}}};

}  // namespace

Image drawn_detections(const Image& scene, std::span<const Detection> finds, const std::vector<std::string>& labels) {
  const int width = scene.shape.width, height = scene.shape.height;
  Image picture({3, height, width});
  for (int channel = 0; channel < 3; ++channel) {
    std::copy_n(scene.plane(channel % scene.shape.planes), scene.shape.plane_cells(), picture.plane(channel));
    cv::Mat plane(height, width, CV_8U, picture.plane(channel));
    // The surest finds come first, and belong on top.
    for (size_t left = finds.size(); left > 0; --left) {
      const auto& [box, label, score] = finds[left - 1];
      const cv::Scalar colour = kBoxColours[size_t(label) % kBoxColours.size()][size_t(channel)];
      const double zoom = std::max(1.0, std::sqrt(box.area()) / 100), font = 0.36 * zoom;
      const cv::Rect frame(cv::Rect2d(box.x, box.y, box.width, box.height));
      cv::rectangle(plane, frame, colour, int(zoom));
      const std::string text = fmt::format("{} {:.2f}", labels[size_t(label)], score);
      int descent = 0;
      const cv::Size size = cv::getTextSize(text, cv::FONT_HERSHEY_SIMPLEX, font, int(zoom), &descent) + cv::Size(3, 5);
      const cv::Point corner(std::max(0, std::min(frame.x, width - size.width)), std::max(0, frame.y - size.height));
      cv::rectangle(plane, cv::Rect(corner, size), colour, cv::FILLED);
      cv::putText(plane, text, corner + cv::Point(1, size.height - 4), cv::FONT_HERSHEY_SIMPLEX, font, 0, int(zoom),
                  cv::LINE_AA);
    }
  }
  return picture;
}

}  // namespace hfm
