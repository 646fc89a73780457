#pragma once

#include <cstdint>
#include <vector>

#include "hfm/base/features.h"
#include "hfm/base/settings.h"

namespace hfm {

/// Eight-bit pixels, one plane after the other: one plane for grey, or red, green and blue.
struct Image {
  Shape shape;
  std::vector<uint8_t> pixels;  ///< Where there is a mask, the object already lies on the level `behind`.
  std::vector<uint8_t> mask;    ///< One plane, 255 on the object. Empty if the image has no transparency.
  uint8_t behind = 0;

  Image() = default;
  /// A black image.
  explicit Image(Shape size) : shape(size), pixels(size.cells()) {}

  uint8_t* plane(int index) { return pixels.data() + size_t(index) * shape.plane_cells(); }
  const uint8_t* plane(int index) const { return pixels.data() + size_t(index) * shape.plane_cells(); }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& shape.planes& shape.height& shape.width& pixels& mask& behind;
  }
};

enum class Color { gray, rgb, automatic };  ///< Reading takes the last as grey; training chooses.
enum class Fit { stretch, pad, crop };
enum class Background { automatic, black, gray, white };  ///< Reading takes the first as black; training chooses.

/// How images enter a network: the settings in `[input]`.
struct InputSettings {
  int width = 0, height = 0;  ///< Reading keeps each image's own size at 0; training chooses.
  Color color = Color::gray;
  Fit fit = Fit::stretch;
  // A mapping as shares of white, which counts unless `low` and `high` give one. image/mapping.h applies both.
  double range = 0;  ///< The sample of a deep image that becomes white. Reading takes the type's largest at 0.
  double black = 0;  ///< The share of white that is taken off any image, before the gain.
  double gain = 0;   ///< Multiplies the light of any image. Reading takes 1 at 0.
  Background background = Background::automatic;
  double low = 0, high = 0;  ///< The values that become black and white. Training chooses them if they are equal.
  bool map_bytes = false;    ///< Whether those two apply to images of eight bits too.
  double least_levels = -1, least_kept = -1;  ///< Below 0, reading refuses only extreme cases; training chooses.

  Shape shape() const { return {color == Color::rgb ? 3 : 1, height, width}; }
  /// The level that shows through transparency.
  uint8_t behind() const { return background == Background::white ? 255 : background == Background::gray ? 128 : 0; }
  /// The same mapping, for images that keep their size.
  InputSettings at_own_size(Color in) const {
    InputSettings own = *this;
    own.width = own.height = 0;
    own.color = in;
    return own;
  }
  void declare(Settings& settings) {
    settings.whole("width", width, 0, 8192, "Width in pixels; 0 takes it from the training images");
    settings.whole("height", height, 0, 8192, "Height in pixels; 0 takes it from the training images");
    settings.choice("color", color, {"gray", "rgb", "auto"},
                    "One plane, three, or three if training images have colour");
    settings.choice("fit", fit, {"stretch", "pad", "crop"}, "What happens to an image of other proportions");
    settings.real("low", low, -1e300, 1e300, "The value that becomes black");
    settings.real("high", high, -1e300, 1e300, "The value that becomes white; 0 for both takes them from the images");
    settings.flag("map_bytes", map_bytes, "Whether low and high apply to 8-bit images, as after training on those");
    settings.real("range", range, 0, 1e30, "In place of low and high: the value that is white in deep images");
    settings.real("black", black, 0, 1, "In place of low and high: the share of white that is taken off");
    settings.real("gain", gain, 0, 1e12, "In place of low and high: multiplies the brightness after that");
    settings.real("least_levels", least_levels, -1, 255,
                  "An image that the mapping flattens to so few levels is unreadable; -1 chooses");
    settings.real("least_kept", least_kept, -1, 1,
                  "So is one of whose span of values a smaller share lies between black and white; -1 chooses");
    settings.choice("background", background, {"auto", "black", "gray", "white"},
                    "What shows through transparency; auto is black, unless training images would vanish on it");
  }
};

/// An interval of values, as files and arrays hold them.
struct ValueSpan {
  double low = 0, high = 0;

  double width() const { return high - low; }
  bool operator==(const ValueSpan&) const = default;
};

/// What one image is like, as stored.
struct Traits {
  int width = 0, height = 0;
  bool color = false, masked = false;
  bool dark = false, pale = false;  ///< Whether it is a cut-out that would vanish on black, and on white.
  bool deep = false;                ///< Whether its samples are anything but unsigned bytes.
  ValueSpan values{0, 255};         ///< Without stray pixels.
  double corner = 0;                ///< The value that three of its corners reach.
};

/// Changes the level that shows through the mask, if there is one.
void lay_on(Image& image, uint8_t level);
/// Shrinks by area averaging and enlarges by interpolation, the mask too.
Image resized(const Image& image, int width, int height);

}  // namespace hfm
