#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "hfm/codecs/decoders.h"

namespace hfm {
namespace {

enum BmpPacking : uint8_t { kBmpPlain, kBmpRuns8, kBmpRuns4, kBmpMasks, kBmpJpeg, kBmpPng, kBmpAlphaMasks };

struct BmpHeader {
  uint64_t width = 0, height = 0, bits = 0, packing = kBmpPlain;
  bool top_down = false;
  std::array<uint32_t, 4> masks{};  ///< Red, green, blue and alpha.
  std::array<std::array<uint8_t, 3>, 256> palette{};
  std::string_view pixels;

  explicit BmpHeader(std::string_view bytes) {
    constexpr size_t kFileHeaderBytes = 14;
    const uint64_t size = number_at(bytes, kFileHeaderBytes, 4);
    const bool os2 = size == 12;
    const int64_t rows = os2 ? int64_t(number_at(bytes, 20, 2)) : int32_t(number_at(bytes, 22, 4));
    width = number_at(bytes, 18, os2 ? 2 : 4);
    height = uint64_t(std::abs(rows));
    top_down = rows < 0;
    bits = number_at(bytes, os2 ? 24 : 28, 2);
    if (size >= 20) packing = number_at(bytes, 30, 4);
    check_image_size(width, height);
    if (packing == kBmpJpeg || packing == kBmpPng || packing > kBmpAlphaMasks ||
        (bits != 24 && (!std::has_single_bit(bits) || bits > 32))) {
      refuse("a BMP file of {} bits with compression {} is not read", bits, packing);
    }
    masks = bits == 16 ? decltype(masks){0x7c00, 0x3e0, 0x1f, 0} : decltype(masks){0xff0000, 0xff00, 0xff, 0};
    if (packing == kBmpMasks || packing == kBmpAlphaMasks) {
      const size_t count = size >= 56 || packing == kBmpAlphaMasks ? 4 : 3;
      for (size_t i = 0; i < count; ++i) masks[i] = uint32_t(number_at(bytes, 54 + 4 * i, 4));
    }
    const uint64_t start = number_at(bytes, 10, 4);
    if (start > bytes.size()) refuse("the BMP file is cut short");
    pixels = bytes.substr(start);
    const size_t step = os2 ? 3 : 4;
    for (size_t i = 0, at = kFileHeaderBytes + size; i < palette.size() && at + step <= start; ++i, at += step) {
      palette[i] = {uint8_t(bytes[at + 2]), uint8_t(bytes[at + 1]), uint8_t(bytes[at])};
    }
  }

  uint8_t* row(Raster& raster, size_t stored) const { return raster.row(top_down ? stored : height - 1 - stored); }
};

/// The `index`-th number of `bits` bits, counting from the high end of each byte.
size_t packed_index(std::string_view bytes, size_t index, size_t bits) {
  return uint8_t(bytes[index * bits / 8]) >> (8 - bits - index * bits % 8) & ((1U << bits) - 1);
}

Raster decode_bmp_runs(const BmpHeader& bmp) {
  Raster raster(bmp.width, bmp.height, 3);
  std::ranges::fill(raster.bytes, 0);
  const size_t bits = bmp.packing == kBmpRuns8 ? 8 : 4;
  std::string_view rest = bmp.pixels;
  const auto take = [&rest](size_t count) {
    if (count > rest.size()) refuse("the BMP file is cut short");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  };
  size_t x = 0;
  size_t y = 0;
  const auto put = [&](size_t index) {
    if (x < bmp.width) std::ranges::copy(bmp.palette[index], bmp.row(raster, y) + 3 * x++);
  };
  while (y < bmp.height) {
    const size_t count = uint8_t(take(1)[0]);
    const std::string_view value = take(1);
    const size_t code = uint8_t(value[0]);
    if (count > 0) {
      for (size_t i = 0; i < count; ++i) put(packed_index(value, i % (8 / bits), bits));
    } else if (code == 0) {  // The end of a row.
      x = 0;
      ++y;
    } else if (code == 1) {  // The end of the picture.
      break;
    } else if (code == 2) {  // A jump.
      x += uint8_t(take(1)[0]);
      y += uint8_t(take(1)[0]);
    } else {
      const std::string_view indices = take(2 * divide_up<size_t>(code * bits, 16));
      for (size_t i = 0; i < code; ++i) put(packed_index(indices, i, bits));
    }
  }
  return raster;
}

uint8_t masked_sample(uint64_t pixel, uint32_t mask) {
  if (mask == 0) return 0;
  const int shift = std::countr_zero(mask);
  const uint64_t white = mask >> shift;
  const uint64_t sample = (pixel & mask) >> shift;
  return uint8_t(white == 255 ? sample : (sample * 255 + white / 2) / white);
}

}  // namespace

Raster decode_bmp(std::string_view bytes) {
  const BmpHeader bmp(bytes);
  if (bmp.packing == kBmpRuns8 || bmp.packing == kBmpRuns4) return decode_bmp_runs(bmp);
  const size_t row_bytes = divide_up<size_t>(bmp.width * bmp.bits, 8);
  const size_t stride = round_up<size_t>(row_bytes, 4);
  if (bmp.pixels.size() < stride * (bmp.height - 1) + row_bytes) refuse("the BMP file is cut short");
  const size_t channels = bmp.bits > 8 && bmp.masks[3] != 0 ? 4 : 3;
  Raster raster(bmp.width, bmp.height, int(channels));
  for (size_t y = 0; y < bmp.height; ++y) {
    const std::string_view stored = bmp.pixels.substr(y * stride);
    uint8_t* out = bmp.row(raster, y);
    for (size_t x = 0; x < bmp.width; ++x, out += channels) {
      if (bmp.bits <= 8) {
        std::ranges::copy(bmp.palette[packed_index(stored, x, bmp.bits)], out);
      } else if (bmp.bits == 24 && channels == 3) {
        std::reverse_copy(&stored[3 * x], &stored[3 * x] + 3, out);
      } else {
        const uint64_t pixel = number_at(stored, x * bmp.bits / 8, bmp.bits / 8);
        for (size_t c = 0; c < channels; ++c) out[c] = masked_sample(pixel, bmp.masks[c]);
      }
    }
  }
  return raster;
}

}  // namespace hfm
