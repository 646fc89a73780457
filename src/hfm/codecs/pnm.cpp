#include <algorithm>
#include <charconv>

#include "hfm/codecs/decoders.h"

namespace hfm {
namespace {

void skip_pnm_space(std::string_view& text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\v\f"), text.size()));
    if (!text.starts_with('#')) return;
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
  }
}

uint32_t take_pnm_number(std::string_view& text, size_t most_digits = 10) {
  skip_pnm_space(text);
  if (text.empty()) refuse("the PNM file is cut short");
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + std::min(most_digits, text.size()), number);
  if (error != std::errc()) refuse("the PNM file is damaged: a number is expected");
  text.remove_prefix(size_t(end - text.data()));
  return number;
}

/// Fills a raster from `sample(index)`, which runs up to `white`.
template <class Sample>
void fill_pnm(Raster& raster, uint32_t white, Sample sample) {
  const size_t count = raster.pixels() * size_t(raster.channels);
  auto* words = reinterpret_cast<uint16_t*>(raster.bytes.data());
  for (size_t i = 0; i < count; ++i) {
    const uint32_t value = std::min(white, uint32_t(sample(i)));
    if (raster.type == SampleType::word) {
      words[i] = uint16_t(value);
    } else {
      raster.bytes[i] = uint8_t((value * 255 + white / 2) / white);
    }
  }
}

}  // namespace

// P1 to P3 are bits, greys and colours as text; P4 to P6 are the same in binary. A set bit is black.
Raster decode_pnm(std::string_view bytes) {
  const int kind = (bytes[1] - '1') % 3;
  const bool is_text = bytes[1] <= '3';
  const bool is_bits = kind == 0;
  const int channels = kind == 2 ? 3 : 1;
  bytes.remove_prefix(2);
  const uint64_t width = take_pnm_number(bytes);
  const uint64_t height = take_pnm_number(bytes);
  const uint32_t white = is_bits ? 1 : take_pnm_number(bytes);
  if (white == 0 || white > 65535) refuse("the PNM file is damaged: its white is {}", white);
  check_image_size(width, height);
  const size_t sample_bytes = white > 255 ? 2 : 1;
  const size_t row_bytes = is_bits ? divide_up<size_t>(width, 8) : width * size_t(channels) * sample_bytes;
  if (bytes.size() <= row_bytes * height) refuse("the PNM file is cut short");
  // One white space ends the header. Windows programs write two, which shows in the length.
  bytes.remove_prefix(bytes.starts_with("\r\n") && bytes.size() == row_bytes * height + 2 ? 2 : 1);

  Raster raster(width, height, channels, white > 255 ? SampleType::word : SampleType::byte);
  raster.white = std::max(white, 255U);
  if (is_text) {
    fill_pnm(raster, white, [&](size_t) { return is_bits ? 1 - take_pnm_number(bytes, 1) : take_pnm_number(bytes); });
  } else if (is_bits) {
    fill_pnm(raster, white,
             [&](size_t i) { return ~bytes[i / width * row_bytes + i % width / 8] >> (7 - i % width % 8) & 1; });
  } else if (white == 255) {
    bytes.copy(reinterpret_cast<char*>(raster.bytes.data()), raster.bytes.size());
  } else {
    fill_pnm(raster, white, [&](size_t i) { return number_at(bytes, i * sample_bytes, sample_bytes, true); });
  }
  return raster;
}

}  // namespace hfm
