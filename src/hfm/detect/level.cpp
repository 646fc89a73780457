#include "hfm/detect/level.h"

#include "hfm/base/error.h"
#include "hfm/image/read_limits.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/warp.h"

namespace hfm {

Image mirrored_crop(const Image& image, int left, int top, int width, int height) {
  Image crop({image.shape.planes, height, width});
  const int first = std::clamp(-left, 0, width), last = std::clamp(image.shape.width - left, first, width);
  uint8_t* out = crop.pixels.data();
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    for (int y = 0; y < height; ++y, out += width) {
      const uint8_t* row =
          image.plane(plane) + size_t(reflected(top + y, image.shape.height)) * size_t(image.shape.width);
      for (int x = 0; x < first; ++x) out[x] = row[reflected(left + x, image.shape.width)];
      if (first < last) std::copy(row + left + first, row + left + last, out + first);
      for (int x = last; x < width; ++x) out[x] = row[reflected(left + x, image.shape.width)];
    }
  }
  return crop;
}

Level::Level(const Image& scene, int width, int height, int rim_across, int rim_down)
    : zoom_x(double(width) / scene.shape.width),
      zoom_y(double(height) / scene.shape.height),
      rim_x(rim_across),
      rim_y(rim_down) {
  const auto with_rim = [&](const Image& inner) {
    return mirrored_crop(inner, -rim_x, -rim_y, width + 2 * rim_x, height + 2 * rim_y);
  };
  const bool same_size = width == scene.shape.width && height == scene.shape.height;
  image = same_size ? with_rim(scene) : with_rim(resized(scene, width, height));
}

void require_room_for_scene(Shape scene, double scale, double pixels, double feature_bytes) {
  const std::string work = fmt::format("a scene of {}×{} at scale {:.3g}", scene.width, scene.height, scale);
  if (pixels > 4.0 * kMostPixels) refuse("{} has too many pixels; raise the least of `scales`", work);
  require_memory(pixels * (2 * scene.planes + feature_bytes), work, "raise the least of `scales`");
}

bool is_flat(const Image& image, const Box& box) {
  const auto within = [](double place, int count) { return size_t(std::clamp(place, 0.0, count - 1.0)); };
  const size_t left = within(box.x, image.shape.width), right = within(box.x + box.width - 1, image.shape.width);
  const size_t top = within(box.y, image.shape.height), bottom = within(box.y + box.height - 1, image.shape.height);
  const auto stride = size_t(image.shape.width);
  for (int plane = 0; plane < image.shape.planes; ++plane) {
    const uint8_t first = image.plane(plane)[top * stride + left];
    for (size_t y = top; y <= bottom; ++y) {
      const uint8_t* row = image.plane(plane) + y * stride;
      if (std::any_of(row + left, row + right + 1, [first](uint8_t pixel) { return pixel != first; })) return false;
    }
  }
  return true;
}

}  // namespace hfm
