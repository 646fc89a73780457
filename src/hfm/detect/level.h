#pragma once

#include "hfm/image/image.h"
#include "hfm/synth/box.h"

namespace hfm {

/// A scene at one size of its pyramid, with a mirrored rim so that objects may reach beyond its edge.
struct Level {
  Image image;
  double zoom_x = 1, zoom_y = 1;  ///< Its pixels for each of the scene's.
  int rim_x = 0, rim_y = 0;

  /// `width` and `height` are without the rim.
  Level(const Image& scene, int width, int height, int rim_across, int rim_down);

  Box from_scene(const Box& box) const {
    return {box.x * zoom_x + rim_x, box.y * zoom_y + rim_y, box.width * zoom_x, box.height * zoom_y};
  }
  Box to_scene(const Box& box) const {
    return {(box.x - rim_x) / zoom_x, (box.y - rim_y) / zoom_y, box.width / zoom_x, box.height / zoom_y};
  }
};

/// Whether all the pixels in a box are alike.
bool is_flat(const Image& image, const Box& box);

/// Refuses a scene that takes too much memory at `scale`, where it has so many pixels and bytes of features for each.
void require_room_for_scene(Shape scene, double scale, double pixels, double feature_bytes);

/// The pixels of a rectangle, with the image mirrored beyond its edges. It has no mask.
Image mirrored_crop(const Image& image, int left, int top, int width, int height);

}  // namespace hfm
