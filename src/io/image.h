#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/features.h"
#include "base/files.h"
#include "base/settings.h"

namespace hfm {

/// Eight-bit pixels, one plane after the other: one plane for grey, or red, green and blue.
struct Image {
  Shape shape;
  std::vector<uint8_t> pixels;  ///< Where there is a mask, the object already lies on black.
  std::vector<uint8_t> mask;    ///< One plane, 255 on the object. Empty if the image has no transparency.

  Image() = default;
  /// A black image.
  explicit Image(Shape size) : shape(size), pixels(size.cells()) {}

  uint8_t* plane(int index) { return pixels.data() + size_t(index) * shape.plane_cells(); }
  const uint8_t* plane(int index) const { return pixels.data() + size_t(index) * shape.plane_cells(); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& shape.planes& shape.height& shape.width& pixels& mask;
  }
};

enum class Color { gray, rgb, automatic };  ///< Reading takes the last as grey; training chooses.
enum class Fit { stretch, pad, crop };

/// How images enter a network: the settings in `[input]`.
struct InputSettings {
  int width = 0, height = 0;  ///< Reading keeps each image's own size at 0; training chooses.
  Color color = Color::gray;
  Fit fit = Fit::stretch;
  double range = 0;  ///< The sample of a deep image that becomes white. Reading takes the type's largest at 0.

  Shape shape() const { return {color == Color::rgb ? 3 : 1, height, width}; }
  void declare(Settings& settings) {
    settings.whole("width", width, 0, 8192, "Width in pixels; 0 takes it from the training images");
    settings.whole("height", height, 0, 8192, "Height in pixels; 0 takes it from the training images");
    settings.choice("color", color, {"gray", "rgb", "auto"},
                    "One plane, three, or three if training images have colour");
    settings.choice("fit", fit, {"stretch", "pad", "crop"}, "What happens to an image of other proportions");
    settings.real("range", range, 0, 1e30,
                  "The value that is white in deep images; 0 takes it from the training images");
  }
};

/// Decodes a file's bytes as a viewer shows them, and fits the picture to `input`. Throws InputError with the cause.
Image decode_image(std::string_view bytes, const InputSettings& input);
Image read_image(const Path& path, const InputSettings& input);
/// The mask becomes alpha.
std::string encode_png(const Image& image);
/// Shrinks by area averaging and enlarges by interpolation, the mask too.
Image resized(const Image& image, int width, int height);

}  // namespace hfm
