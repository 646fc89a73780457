#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "hfm/arrays/byte_range.h"
#include "hfm/base/text.h"
#include "hfm/image/raster.h"

namespace hfm {

/// The name of the image format with these first bytes, whether we read it or not. Empty for other files.
std::string_view image_format(std::string_view head);
constexpr size_t kImageHeadBytes = 512;
constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";

// Each decoder refuses a damaged file. `input` is a hint: a decoder may leave out detail and colour that it would lose.
Raster decode_raster(std::string_view bytes, const InputSettings& input);
Raster decode_png(std::string_view bytes);
/// The fast way for the commonest PNG files. Nothing for any other, and for a damaged one.
std::optional<Raster> decode_plain_png(std::string_view bytes);
Raster decode_jpeg(std::string_view bytes, const InputSettings& input);
Raster decode_pnm(std::string_view bytes);
Raster decode_bmp(std::string_view bytes);
Raster decode_webp(std::string_view bytes);
Raster decode_gif(std::string_view bytes);
/// `page` is one of `tiff_pages`. At 0, a file of several pages is refused.
Raster decode_tiff(const ByteRange& bytes, uint64_t page);
/// A number for each page, by which it is found at once. Thumbnails and the levels of a pyramid are no pages.
std::vector<uint64_t> tiff_pages(const ByteRange& bytes);

/// The orientation in a block of EXIF data; 1 if there is none that makes sense.
int exif_orientation(std::string_view exif);

}  // namespace hfm
