#include "hfm/codecs/codecs.h"

#include <algorithm>
#include <array>

#include "hfm/codecs/decoders.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view format;
  size_t offset;
  std::string_view bytes;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {"PNG", 0, "\x89PNG"},
    {"JPEG", 0, "\xff\xd8\xff"},
    {"Canon raw", 0, "II*\0\x10\0\0\0CR"sv},
    {"TIFF", 0, "II*\0"sv},
    {"TIFF", 0, "MM\0*"sv},
    {"TIFF", 0, "II+\0"sv},
    {"TIFF", 0, "MM\0+"sv},
    {"WebP", 8, "WEBPVP8"},
    {"GIF", 0, "GIF87a"},
    {"GIF", 0, "GIF89a"},
    {"AVIF", 4, "ftypavi"},
    {"HEIC", 4, "ftyphe"},
    {"HEIF", 4, "ftypmif1"},
    {"Canon raw", 4, "ftypcrx"},
    {"JPEG 2000", 4, "jP  \r\n"},
    {"JPEG 2000", 0, "\xff\x4f\xff\x51"},
    {"JPEG XL", 4, "JXL \r\n"},
    {"JPEG XL", 0, "\xff\x0a"},
    {"Photoshop", 0, "8BPS"},
    {"OpenEXR", 0, "\x76\x2f\x31\x01"},
    {"Radiance HDR", 0, "#?RADIANCE"},
    {"DICOM", 128, "DICM"},
    {"FITS", 0, "SIMPLE  ="},
    {"QOI", 0, "qoif"},
    {"ICO", 0, "\0\0\1\0"sv},
    {"PAM", 0, "P7\nWIDTH"},
    {"PFM", 0, "PF\n"},
    {"PFM", 0, "Pf\n"},
});

bool is_one_of(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

// The signatures of these two are so short that text could begin with them.
bool looks_like_bmp(std::string_view head) {
  return head.starts_with("BM") && head.size() >= 18 && number_at(head, 14, 4) <= 124;
}

bool looks_like_pnm(std::string_view head) {
  if (head.size() < 4 || head[0] != 'P' || !is_one_of(head[1], "123456")) return false;
  const size_t next = head.find_first_not_of(" \t\r\n", 2);
  return next > 2 && next < head.size() && is_one_of(head[next], "#0123456789");
}

}  // namespace

std::string_view image_format(std::string_view head) {
  for (const Signature& signature : kSignatures) {
    if (head.substr(std::min(signature.offset, head.size())).starts_with(signature.bytes)) return signature.format;
  }
  return looks_like_bmp(head) ? "BMP" : looks_like_pnm(head) ? "PNM" : "";
}

Raster decode_raster(std::string_view bytes, const InputSettings& input) {
  const std::string_view format = image_format(bytes);
  if (format == "PNG") return decode_png(bytes);
  if (format == "JPEG") return decode_jpeg(bytes, input);
  if (format == "PNM") return decode_pnm(bytes);
  if (format == "BMP") return decode_bmp(bytes);
  if (format == "WebP") return decode_webp(bytes);
  if (format == "GIF") return decode_gif(bytes);
  if (format == "TIFF") return decode_tiff(ByteRange::of(bytes), 0);
  if (bytes.empty()) refuse("the file is empty");
  if (format.empty()) refuse("the file is not a PNG, JPEG, TIFF, WebP, GIF, BMP or PNM image");
  refuse("the {} format is not read; convert the image to PNG, JPEG or TIFF", format);
}

Image decode_image(std::string_view bytes, const InputSettings& input) {
  return to_image(decode_raster(bytes, input), input);
}

Image read_image(const Path& path, const InputSettings& input) {
  return naming(path, [&] { return decode_image(read_file(path, kMostImageBytes), input); });
}

int exif_orientation(std::string_view exif) {
  constexpr uint64_t kOrientationTag = 0x112;
  constexpr uint64_t kEntryBytes = 12;
  if (exif.starts_with("Exif\0\0"sv)) exif.remove_prefix(6);
  const auto number = [exif](uint64_t offset, size_t size) {
    return offset + size <= exif.size() ? number_at(exif, offset, size, exif[0] == 'M') : 0;
  };
  const uint64_t directory = number(4, 4);
  for (uint64_t i = 0; i < number(directory, 2); ++i) {
    const uint64_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const bool is_long = number(entry + 2, 2) == 4;
    const uint64_t orientation = number(entry + 8, is_long ? 4 : 2);
    return orientation >= 1 && orientation <= 8 ? int(orientation) : 1;
  }
  return 1;
}

}  // namespace hfm
