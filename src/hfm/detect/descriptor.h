#pragma once

#include <cmath>
#include <span>

#include "hfm/detect/calibration.h"
#include "hfm/detect/pyramid.h"
#include "hfm/heads/examples.h"
#include "hfm/synth/box.h"

namespace hfm {

/// How a detector sees scenes. It works on them at the size that `zoom` gives, and the rest is in those pixels.
struct WindowLayout {
  /// A box is read at the level of the pyramid on which its side is from this to twice this.
  static constexpr double kLevelSide = 56;

  double zoom_x = 1, zoom_y = 1;
  double usual_width = 64, usual_height = 64;  ///< Of a box at scale 1.
  Scales trained;                              ///< The sizes that the training boxes had.
  int rows = 6, columns = 6;                   ///< The bins over a box. The outer ones are centred on its edges.
  int levels = 1;
  bool clipped = false;       ///< Whether boxes end at the image's edge.
  bool shared_boxes = false;  ///< Whether objects of two classes may have the same box.

  double usual_side() const { return std::sqrt(usual_width * usual_height); }
  int level_of(const Box& box) const;

  void save(Bundle& bundle) const;
  static WindowLayout load(const Bundle& bundle);
};

inline double side_of(const Box& box) { return std::sqrt(box.area()); }
inline Box scaled(const Box& box, double across, double down) {
  return {box.x * across, box.y * down, box.width * across, box.height * down};
}
/// The part of a box within an image. It keeps at least a pixel each way.
Box clipped_to(const Box& box, Shape image);

/// Describes a box of any size and proportions by a row of bytes: the pooled channels in each bin, and then the box's
/// width and height. Any thread may use it.
class BoxDescriber {
 public:
  /// The width and height are repeated, which gives them their weight in a distance.
  static constexpr size_t kSizeBytes = 16;

  BoxDescriber(Network network, const WindowLayout& layout, int tile);

  const WindowLayout& layout() const { return layout_; }
  size_t channels() const { return channels_; }
  size_t pooled_bytes() const { return size_t(layout_.rows * layout_.columns) * channels_; }
  /// What a pyramid takes for each pixel of its image.
  double bytes_per_pixel() const;
  FeatureSpace space(int classes = 0) const;

  Pyramid pyramid(const Image& image) const { return make_pyramid(network_, image, layout_.levels, tile_); }
  Features describe(const Pyramid& pyramid, std::span<const Box> boxes) const;
  /// The bins of `box`, continued to the right and downwards: `columns` of them in each of some rows. Boxes that lie a
  /// whole number of bins from this one share them.
  void pool(const Pyramid& pyramid, const Box& box, Range rows, int columns, uint8_t* out) const;
  void describe_size(const Box& box, uint8_t* out) const;

 private:
  Network network_;
  WindowLayout layout_;
  int tile_;
  size_t channels_;
};

}  // namespace hfm
