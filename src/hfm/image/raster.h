#pragma once

// Between the decoders and Image.

#include <cstdint>

#include "hfm/base/error.h"
#include "hfm/base/features.h"
#include "hfm/image/image.h"

namespace hfm {

enum class SampleType { byte, word, real, wide };  ///< uint8_t, uint16_t, float and double.

/// How decoded pixels stand to the picture that a viewer shows.
struct Storage {
  int orientation = 1;        ///< EXIF's number, from 1 to 8.
  int reduction = 1;          ///< How many times smaller it was decoded. The last row and column may then be partial.
  int width = 0, height = 0;  ///< Before any reduction; 0 stands for the decoded size.

  bool is_turned() const { return orientation >= 5; }
};

/// A picture as its file holds it, with the samples of each pixel together.
struct Raster {
  int width = 0, height = 0;
  int channels = 1;  ///< Grey; grey and alpha; red, green and blue; or those and alpha.
  SampleType type = SampleType::byte;
  Buffer<uint8_t> bytes;
  double white = 255;          ///< The type's largest sample, which is opaque as alpha.
  bool negated = false;        ///< Whether the file holds darkness, in a type with no white to take it from.
  bool premultiplied = false;  ///< Whether the colours already lie on black.
  Storage storage;

  Raster() = default;
  /// The samples start uninitialised. Refuses a size past the limits.
  Raster(uint64_t columns, uint64_t rows, int samples, SampleType sample_type = SampleType::byte);

  bool has_alpha() const { return channels % 2 == 0; }
  bool is_color() const { return channels >= 3; }
  int colors() const { return is_color() ? 3 : 1; }
  size_t pixels() const { return size_t(width) * size_t(height); }
  size_t sample_bytes() const { return size_t{1} << int(type); }
  size_t row_bytes() const { return size_t(width) * size_t(channels) * sample_bytes(); }
  uint8_t* row(size_t index) { return bytes.data() + index * row_bytes(); }

  /// Calls `use` with a pointer to the samples, of their own type.
  template <class Use>
  auto with_samples(Use use) const {
    if (type == SampleType::byte) return use(bytes.data());
    if (type == SampleType::word) return use(reinterpret_cast<const uint16_t*>(bytes.data()));
    if (type == SampleType::real) return use(reinterpret_cast<const float*>(bytes.data()));
    return use(reinterpret_cast<const double*>(bytes.data()));
  }
};

/// Refuses an image that is empty or past the limits.
void check_image_size(uint64_t width, uint64_t height);

/// Upright, in eight bits, on its background, and fitted to `input`. Refuses what its mapping would ruin.
Image to_image(Raster raster, const InputSettings& input);
/// Converts the colours, undoes an EXIF orientation and fits the size.
Image fitted(Image image, const InputSettings& input, const Storage& storage = {});

Traits traits_of(const Raster& raster);
Raster to_raster(Image image);

}  // namespace hfm
