#pragma once

// Between the decoders and Image. For src/io only.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/features.h"
#include "io/bytes.h"
#include "io/source.h"

namespace hfm {

enum class SampleType { byte, word, real };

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
  double white = 255;          ///< The sample that is white, unless `input.range` says otherwise.
  bool premultiplied = false;  ///< Whether the colours already lie on black.
  Storage storage;

  Raster() = default;
  /// The samples start uninitialised. Refuses a size past the limits.
  Raster(uint64_t columns, uint64_t rows, int samples, SampleType sample_type = SampleType::byte);

  bool has_alpha() const { return channels % 2 == 0; }
  bool is_color() const { return channels >= 3; }
  size_t pixels() const { return size_t(width) * size_t(height); }
  size_t sample_bytes() const { return size_t{1} << int(type); }
  size_t row_bytes() const { return size_t(width) * size_t(channels) * sample_bytes(); }
  uint8_t* row(size_t index) { return bytes.data() + index * row_bytes(); }
};

/// Refuses an image that is empty or past the limits.
void check_image_size(uint64_t width, uint64_t height);

/// Upright, in eight bits, on its background, and fitted to `input`.
Image to_image(Raster raster, const InputSettings& input);
/// Converts the colours, undoes an EXIF orientation and fits the size.
Image fitted(Image image, const InputSettings& input, const Storage& storage = {});

Traits traits_of(const Raster& raster);
Traits traits_of(const Image& image);

/// The name of the image format with these first bytes, whether we read it or not. Empty for other files.
std::string_view image_format(std::string_view head);
constexpr size_t kImageHeadBytes = 512;
constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

// Each decoder refuses a damaged file. `input` is a hint: a decoder may leave out detail and colour that it would lose.
Raster decode_raster(std::string_view bytes, const InputSettings& input);
Raster decode_png(std::string_view bytes);
/// The fast way for the commonest PNG files. Nothing for any other, and for a damaged one.
std::optional<Raster> decode_plain_png(std::string_view bytes);
/// The traits of such a file, where they show without decoding it: it is grey, or its first row has colour.
std::optional<Traits> plain_png_traits(std::string_view bytes);
Raster decode_jpeg(std::string_view bytes, const InputSettings& input);
Raster decode_pnm(std::string_view bytes);
Raster decode_bmp(std::string_view bytes);
Raster decode_webp(std::string_view bytes);
/// `page` is one of `tiff_pages`. At 0, a file of several pages is refused.
Raster decode_tiff(const ByteRange& bytes, uint64_t page);
/// Where each page begins. Thumbnails and the levels of a pyramid are no pages.
std::vector<uint64_t> tiff_pages(const ByteRange& bytes);

/// The orientation in a block of EXIF data; 1 if there is none that makes sense.
int exif_orientation(std::string_view exif);

}  // namespace hfm
