// Eight-bit PNG files with no palette, interlacing or orientation. libdeflate unpacks them in one call, which is
// about twice as fast as libpng's zlib row by row.

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "hfm/codecs/decoders.h"

namespace hfm {
namespace {

/// Of the neighbours to the left, above and above left, the one nearest to left + above − corner. Written without
/// branches, since on photographs they cannot be predicted.
int paeth(int left, int above, int corner) {
  const int low = std::min(left, above);
  const int high = left ^ above ^ low;
  const int balance = 3 * corner - above - left;
  const int not_high = high <= balance ? low : corner;
  return balance <= low ? high : not_high;
}

/// Adds `predict(left, above, corner)` to each sample. `out` may overlap `in` if it begins earlier.
template <size_t kChannels, class Predict>
void unfilter_with(const uint8_t* in, const uint8_t* above, uint8_t* out, size_t size, Predict predict) {
  std::array<int, kChannels> left{};
  std::array<int, kChannels> corner{};
  for (size_t x = 0; x < size; x += kChannels) {
#pragma GCC unroll 4
    for (size_t c = 0; c < kChannels; ++c) {
      const int up = above[x + c];
      left[c] = uint8_t(in[x + c] + predict(left[c], up, corner[c]));
      corner[c] = up;
      out[x + c] = uint8_t(left[c]);
    }
  }
}

/// Turns rows that each begin with the number of their filter into plain rows, in place.
template <size_t kChannels>
bool unfilter(Raster& raster) {
  const size_t size = raster.row_bytes();
  const std::vector<uint8_t> black(size);
  const uint8_t* above = black.data();
  for (size_t y = 0; y < size_t(raster.height); above = raster.row(y++)) {
    uint8_t* out = raster.row(y);
    const uint8_t* in = out + y + 1;
    switch (in[-1]) {
      case 0:
        std::memmove(out, in, size);
        break;
      case 1:
        unfilter_with<kChannels>(in, above, out, size, [](int left, int, int) { return left; });
        break;
      case 2:
        std::memmove(out, in, size);
        for (size_t x = 0; x < size; ++x) out[x] = uint8_t(out[x] + above[x]);
        break;
      case 3:
        unfilter_with<kChannels>(in, above, out, size, [](int left, int up, int) { return (left + up) >> 1; });
        break;
      case 4:
        unfilter_with<kChannels>(in, above, out, size,
                                 [](int left, int up, int corner) { return paeth(left, up, corner); });
        break;
      default:
        return false;
    }
  }
  return true;
}

struct PlainPngChunks {
  std::string_view header;
  std::string packed;

  bool read(std::string_view bytes) {
    constexpr size_t kFrameBytes = 12;  // A chunk's length, type and checksum.
    if (!bytes.starts_with(kPngSignature)) return false;
    for (bytes.remove_prefix(kPngSignature.size()); bytes.size() >= kFrameBytes;) {
      const uint64_t size = number_at(bytes, 0, 4, true);
      const std::string_view type = bytes.substr(4, 4);
      if (size > bytes.size() - kFrameBytes || type == "tRNS" || type == "eXIf") return false;
      if (type == "IEND") return header.size() == 13;
      if (type == "IHDR" || type == "IDAT") {
        if (libdeflate_crc32(0, type.data(), 4 + size) != number_at(bytes, 8 + size, 4, true)) return false;
        if (type == "IHDR") header = bytes.substr(8, size);
        if (type == "IDAT") packed += bytes.substr(8, size);
      }
      bytes.remove_prefix(kFrameBytes + size);
    }
    return false;
  }

  /// 0 unless the file is a plain one.
  int channels() const {
    constexpr std::array kChannelsOfType{1, 0, 3, 0, 2, 0, 4};
    const size_t type = uint8_t(header[9]);
    return header[8] == 8 && number_at(header, 10, 3) == 0 && type < kChannelsOfType.size() ? kChannelsOfType[type] : 0;
  }
  uint64_t width() const { return number_at(header, 0, 4, true); }
  uint64_t height() const { return number_at(header, 4, 4, true); }
};

}  // namespace

std::optional<Raster> decode_plain_png(std::string_view bytes) {
  PlainPngChunks png;
  if (!png.read(bytes) || png.channels() == 0) return std::nullopt;
  Raster raster(png.width(), png.height(), png.channels());
  const size_t size = raster.bytes.size();
  raster.bytes = Buffer<uint8_t>();
  raster.bytes.resize(size + size_t(raster.height));
  constexpr std::array kUnfilters{unfilter<1>, unfilter<2>, unfilter<3>, unfilter<4>};
  if (!inflate_exactly(png.packed, true, raster.bytes.data(), raster.bytes.size()) ||
      !kUnfilters[size_t(raster.channels - 1)](raster)) {
    return std::nullopt;
  }
  raster.bytes.resize(size);
  return raster;
}

}  // namespace hfm
