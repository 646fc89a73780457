#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <variant>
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

/// A region in which a detection of its label is neither right nor wrong. It is no object, and no background.
struct IgnoredBox {
  Box box;
  std::string label;
  bool crowd = false;  ///< A crowd covers whatever lies inside it. Any other is a single difficult object.
  bool operator==(const IgnoredBox&) const = default;
};

/// The ids that a COCO file gave, so that detections can be written with the same ones.
struct CocoIds {
  using Id = std::variant<int64_t, std::string>;
  std::map<size_t, Id> of_image;  ///< By the image's place in the source.
  std::map<std::string, Id> of_label;
  std::set<Id> images, categories;  ///< All that the file holds, whether used or not.
};

/// The true objects in the images of a source.
struct Truth {
  std::vector<std::string> labels;               ///< Those that have an object, in natural order.
  std::vector<std::vector<Detection>> of_image;  ///< One list for each image.
  std::map<size_t, std::vector<IgnoredBox>> ignored;
  /// Images of which nothing is known. They may hold objects, so they are neither scored nor taken for background.
  std::set<size_t> unannotated;
  CocoIds coco;
  std::vector<std::string> files;  ///< The paths of the files that it was read from.

  std::span<const IgnoredBox> ignored_in(size_t image) const;
  std::vector<size_t> annotated_images() const;
  std::string fingerprint() const;
};

}  // namespace hfm
