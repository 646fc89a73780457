#pragma once

// Laying one picture over another of which it may be a crop.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace hfm {

/// Pictures are compared in grey at this size, which is called a sketch.
constexpr int kSketchSide = 48;
constexpr size_t kSketchBytes = size_t{kSketchSide} * kSketchSide;

/// A part of a picture, as shares of its sides: left, top, width and height.
using Crop = std::array<float, 4>;
constexpr Crop kWholePicture{0, 0, 1, 1};

/// Makes thumbnails of one part of any sketch, with their mean and contrast normalised.
class CropSampler {
 public:
  /// `blur` is the width of the Gaussian filter, in the thumbnail's pixels.
  CropSampler(const Crop& crop, int side, float blur);

  std::vector<float> operator()(const uint8_t* sketch) const;

 private:
  struct Taps {
    int first = 0, count = 0;
    std::array<float, kSketchSide> weights;
  };
  static std::vector<Taps> taps_along(float start, float length, int side, float blur);

  std::vector<Taps> columns_, rows_;
};

/// The distance between the thumbnail of `copy` and that of the part of `original` which fits it best, as a share of
/// their length. The part is sought near `start`.
double aligned_distance(const uint8_t* copy, const uint8_t* original, Crop start);
/// The same for the whole of both, as they lie.
double unaligned_distance(const uint8_t* one, const uint8_t* other);

}  // namespace hfm
