#include "hfm/image/image.h"

#include <libdeflate.h>

#include <algorithm>

#include "hfm/codecs/codecs.h"
#include "hfm/codecs/decoders.h"
#include "support/samples.h"

namespace hfm {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string png_chunk(const std::string& type, const std::string& data) {
  std::string chunk;
  append_number(chunk, data.size(), 4, true);
  chunk += type + data;
  append_number(chunk, libdeflate_crc32(0, &chunk[4], chunk.size() - 4), 4, true);
  return chunk;
}

/// `rows` begin with their filters. `extra` stands before the pixels.
std::string png_of(uint64_t width, uint64_t height, char type, const std::string& rows, const std::string& extra = "") {
  std::string header;
  append_number(header, width, 4, true);
  append_number(header, height, 4, true);
  uLongf size = compressBound(rows.size());
  std::string packed(size, '\0');
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  return std::string(kPngSignature) + png_chunk("IHDR", header + '\x08' + type + "\0\0\0"s) + extra +
         png_chunk("IDAT", packed.substr(0, 5)) + png_chunk("IDAT", packed.substr(5, size - 5)) + png_chunk("IEND", "");
}

std::string exif_chunk(int orientation) {
  return png_chunk("eXIf", "MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0"s + char(orientation) + "\0\0\0\0\0\0"s);
}

TEST(Png, KeepsPixelsAndMask) {
  for (const int planes : {1, 3}) {
    Image image = noise_image({planes, 19, 23});
    image.mask = noise_image({1, 19, 23}, 1).pixels;
    for (size_t i = 0; i < image.pixels.size(); ++i) {
      image.pixels[i] = std::min(image.pixels[i], image.mask[i % image.mask.size()]);
    }
    const Image back = decode_image(encode_png(image), {.color = planes == 3 ? Color::rgb : Color::gray});
    EXPECT_EQ(back.shape, image.shape);
    EXPECT_EQ(back.pixels, image.pixels);
    EXPECT_EQ(back.mask, image.mask);
  }
}

TEST(Png, TheFastWayAgreesWithLibpng) {
  for (const auto& [type, channels] : {std::pair{0, 1}, {4, 2}, {2, 3}, {6, 4}}) {
    for (const int width : {1, 5, 77}) {
      const int row_bytes = 1 + width * channels;
      const Image noise = noise_image({1, 300, row_bytes});
      std::string rows(noise.pixels.begin(), noise.pixels.end());
      for (size_t at = 0; at < rows.size(); at += size_t(row_bytes))
        rows[at] = char(std::min(uint8_t(rows[at]) % 8, 4));
      const auto fast = decode_plain_png(png_of(uint64_t(width), 300, char(type), rows));
      const std::string other = png_of(uint64_t(width), 300, char(type), rows, exif_chunk(1));
      ASSERT_TRUE(fast && !decode_plain_png(other));
      EXPECT_TRUE(fast->bytes == decode_png(other).bytes) << type << " " << width;
    }
  }
}

TEST(Png, EveryCutAndChangeIsRefused) {
  const std::string whole = encode_png(noise_image({1, 8, 8}));
  for (size_t at = 0; at < whole.size() - 12; ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    EXPECT_NE(refusal([&] { decode_image(whole.substr(0, at), {}); }), "not refused") << at;
    EXPECT_NE(refusal([&] { decode_image(changed, {}); }), "not refused") << at;
  }
}

TEST(Image, StandsUprightInAllEightOrientations) {
  const std::vector<std::vector<uint8_t>> shown{{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                                {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                                {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const Image image = decode_image(png_of(3, 2, 0, "\0\1\2\3\0\4\5\6"s, exif_chunk(orientation)), {});
    EXPECT_EQ(image.pixels, shown[size_t(orientation - 1)]) << orientation;
    EXPECT_EQ(image.shape.width, orientation < 5 ? 3 : 2);
  }
}

TEST(Image, LiesOnBlackAndHasNoMaskWhenOpaque) {
  const Image cut_out = decode_image(png_of(3, 1, 4, "\0\xc8\xff\xc8\x80\xc8\0"s), {});
  EXPECT_THAT(cut_out.pixels, ElementsAre(200, 100, 0));
  EXPECT_THAT(cut_out.mask, ElementsAre(255, 128, 0));
  EXPECT_TRUE(decode_image(png_of(1, 1, 4, "\0\xc8\xff"s), {}).mask.empty());
}

TEST(Image, FitsAsAsked) {
  const std::string wide = "P2 4 2 255  10 20 30 40  50 60 70 80";
  EXPECT_THAT(decode_image(wide, {.width = 2, .height = 1}).pixels, ElementsAre(35, 55));
  EXPECT_THAT(decode_image(wide, {.width = 2, .height = 2, .fit = Fit::crop}).pixels, ElementsAre(20, 30, 60, 70));
  EXPECT_THAT(decode_image(wide, {.width = 2, .height = 3, .fit = Fit::pad}).pixels, ElementsAre(0, 0, 35, 55, 0, 0));
  EXPECT_THAT(decode_image(wide, {.width = 1, .height = 4}).pixels, ElementsAre(25, 35, 55, 65));
  EXPECT_THAT(decode_image(wide, {.width = 1, .height = 1, .color = Color::rgb}).pixels, ElementsAre(45, 45, 45));
}

TEST(Image, ShrinksByTheAreaThatEachPixelCovers) {
  for (const auto& [width, height] : {std::pair{7, 5}, {23, 31}, {1, 1}, {45, 2}, {46, 31}, {15, 10}}) {
    const Image large = noise_image({1, 31, 46});
    const Image small = resized(large, width, height);
    const auto overlap = [](int from, int to, double scale) {
      return std::max(0.0, std::min(from + 1.0, (to + 1) * scale) - std::max<double>(from, to * scale)) / scale;
    };
    for (int cell = 0; cell < width * height; ++cell) {
      double mean = 0;
      for (int i = 0; i < 31 * 46; ++i) {
        mean += large.pixels[size_t(i)] * overlap(i % 46, cell % width, 46.0 / width) *
                overlap(i / 46, cell / width, 31.0 / height);
      }
      ASSERT_NEAR(small.pixels[size_t(cell)], mean, 0.6) << width << " x " << height;
    }
  }
}

TEST(Image, DeepSamplesAreScaledByTheRange) {
  const std::string twelve_bits = "P5 2 1 65535\n\x0f\xff\x08\x00"s;
  EXPECT_THAT(decode_image(twelve_bits, {}).pixels, ElementsAre(16, 8));
  EXPECT_THAT(decode_image(twelve_bits, {.range = 4095}).pixels, ElementsAre(255, 128));
  EXPECT_THAT(decode_image(twelve_bits, {.range = 3000}).pixels, ElementsAre(255, 174));
  EXPECT_THAT(decode_image(twelve_bits, {.low = 2048, .high = 4095}).pixels, ElementsAre(255, 0));
  EXPECT_THAT(refusal([&] { decode_image(twelve_bits, {.range = 1000}); }), HasSubstr("saturated"));
  EXPECT_THAT(decode_image("P2 1 1 255 100", {.range = 4095}).pixels, ElementsAre(100));
}

TEST(Pnm, ReadsEveryKind) {
  for (const std::string& file : {"P1\n# note\n3 1\n010"s, "P2 3 1 15 15 0 15"s, "P3 3 1 1 1 1 1 0 0 0 1 1 1"s,
                                  "P4 3 1\n\x40"s, "P5 3 1 255\r\n\xff\0\xff"s, "P6 3 1 1\n\1\1\1\0\0\0\1\1\1"s}) {
    EXPECT_THAT(decode_image(file, {}).pixels, ElementsAre(255, 0, 255)) << file;
    EXPECT_THAT(refusal([&] { decode_image(file.substr(0, file.size() - 3), {}); }), HasSubstr("cut short")) << file;
  }
}

TEST(Image, RefusalsNameTheCause) {
  const auto message = [](const std::string& bytes) { return refusal([&] { decode_image(bytes, {}); }); };
  EXPECT_THAT(message(""), HasSubstr("empty"));
  EXPECT_THAT(message("GIF89a......"), HasSubstr("GIF file is damaged"));
  EXPECT_THAT(message("\0\0\0\x18"s + "ftypheic"), HasSubstr("HEIC"));
  EXPECT_THAT(message("<html>404</html>"), HasSubstr("not a PNG"));
  EXPECT_THAT(message(png_of(60000, 60000, 0, "\0"s)), HasSubstr("past the limit"));
  EXPECT_THAT(message(png_of(60000, 60000, 0, "\0"s, exif_chunk(1))), HasSubstr("past the limit"));
  EXPECT_THAT(message("P5 60000 60000 255\n"), HasSubstr("past the limit"));
}

}  // namespace
}  // namespace hfm
