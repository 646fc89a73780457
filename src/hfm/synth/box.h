#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace hfm {

/// A rectangle in pixels. The first pixel covers 0 to 1, and x and y are the top left corner.
struct Box {
  double x = 0, y = 0, width = 0, height = 0;

  static Box around(double centre_x, double centre_y, double width, double height) {
    return {centre_x - width / 2, centre_y - height / 2, width, height};
  }
  double centre_x() const { return x + width / 2; }
  double centre_y() const { return y + height / 2; }
  double area() const { return width * height; }
  bool operator==(const Box&) const = default;
};

inline double shared_area(const Box& a, const Box& b) {
  return std::max(0.0, std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x)) *
         std::max(0.0, std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y));
}

/// Intersection over union.
inline double overlap(const Box& a, const Box& b) {
  const double shared = shared_area(a, b);
  return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

/// A labelled box: a true object, or a detection with its score.
struct Detection {
  Box box;
  int label = 0;
  float score = 0;
  bool operator==(const Detection&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& box.x& box.y& box.width& box.height& label& score;
  }
};

/// The true objects in the images of a source.
struct Truth {
  std::vector<std::string> labels;               ///< In natural order.
  std::vector<std::vector<Detection>> of_image;  ///< One list for each image.

  /// The numbers by which a COCO file knew the images (−1 if it did not) and the labels; otherwise empty.
  std::vector<int64_t> image_numbers, label_numbers;

  std::string fingerprint() const;
};

}  // namespace hfm
