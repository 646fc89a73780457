// clang-format off
#include <cstdio>  // jpeglib.h needs it first.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <vector>

#include "hfm/codecs/decoders.h"

namespace hfm {
namespace {

/// Each scan is a pass over the whole image; encoders write about ten.
constexpr int kMostJpegScans = 500;

/// The most, of 1, 2, 4 and 8, that leaves two pixels for each that is wanted, so that averaging still decides them.
unsigned jpeg_reduction(unsigned width, unsigned height, const InputSettings& input) {
  if (input.width <= 0 || input.height <= 0) return 1;
  const double across = double(width) / input.width;
  const double down = double(height) / input.height;
  const double shrinks = input.fit == Fit::pad ? std::max(across, down) : std::min(across, down);
  unsigned reduction = 1;
  while (reduction < 8 && 4 * reduction <= shrinks) reduction *= 2;
  return reduction;
}

Raster inks_to_light(const Raster& inks, bool inverted) {
  Raster raster(uint64_t(inks.width), uint64_t(inks.height), 3);
  const int flip = inverted ? 0 : 255;
  for (size_t pixel = 0; pixel < inks.pixels(); ++pixel) {
    const uint8_t* ink = &inks.bytes[4 * pixel];
    for (size_t c = 0; c < 3; ++c)
      raster.bytes[3 * pixel + c] = uint8_t(((ink[c] ^ flip) * (ink[3] ^ flip) + 127) / 255);
  }
  return raster;
}

class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    jpeg_create_decompress(&jpeg_);
    progress_.progress_monitor = on_progress;
    jpeg_.progress = &progress_;
    jpeg_.client_data = this;
  }
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  Raster read(std::string_view bytes, const InputSettings& input) {
    jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(&jpeg_, TRUE);
    check_image_size(jpeg_.image_width, jpeg_.image_height);
    may_lack_end_ = jpeg_has_multiple_scans(&jpeg_) == FALSE && jpeg_.arith_code == FALSE;
    const int orientation = find_orientation();
    const unsigned reduction = orientation >= 5 ? jpeg_reduction(jpeg_.image_height, jpeg_.image_width, input)
                                                : jpeg_reduction(jpeg_.image_width, jpeg_.image_height, input);
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = reduction;
    if (input.color != Color::rgb && jpeg_.jpeg_color_space == JCS_YCbCr) jpeg_.out_color_space = JCS_GRAYSCALE;
    Raster raster = read_pixels();
    raster.storage = {orientation, int(reduction), int(jpeg_.image_width), int(jpeg_.image_height)};
    return raster;
  }

 private:
  int find_orientation() const {
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data = as_bytes(marker->data, marker->data_length);
      if (data.starts_with("Exif")) return exif_orientation(data);
    }
    return 1;
  }

  Raster read_pixels() {
    if (jpeg_.out_color_space == JCS_UNKNOWN) refuse("a JPEG file of {} channels is not read", jpeg_.num_components);
    jpeg_start_decompress(&jpeg_);
    Raster raster(jpeg_.output_width, jpeg_.output_height, jpeg_.output_components);
    std::vector<JSAMPROW> rows(jpeg_.output_height);
    for (size_t y = 0; y < rows.size(); ++y) rows[y] = raster.row(y);
    while (jpeg_.output_scanline < jpeg_.output_height) {
      jpeg_read_scanlines(&jpeg_, &rows[jpeg_.output_scanline], jpeg_.output_height - jpeg_.output_scanline);
    }
    if (jpeg_.out_color_space == JCS_CMYK) return inks_to_light(raster, jpeg_.saw_Adobe_marker == TRUE);
    return raster;
  }

  [[noreturn]] static void on_error(j_common_ptr jpeg) {
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER) refuse("the JPEG file is cut short");
    std::array<char, JMSG_LENGTH_MAX> cause{};
    jpeg->err->format_message(jpeg, cause.data());
    refuse("the JPEG file cannot be decoded: {}", cause.data());
  }

  /// libjpeg only warns of lost data, and paints it grey.
  static void on_message(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    if (level >= 0 || (code == JWRN_JPEG_EOF && static_cast<JpegReader*>(jpeg->client_data)->may_lack_end_)) return;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE) {
      on_error(jpeg);
    }
  }

  static void on_progress(j_common_ptr jpeg) {
    if (static_cast<JpegReader*>(jpeg->client_data)->jpeg_.input_scan_number > kMostJpegScans) {
      refuse("the JPEG file is past the limit of {} scans", kMostJpegScans);
    }
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  bool may_lack_end_ = false;  ///< With one Huffman scan, missing pixels give a warning of their own.
};

}  // namespace

Raster decode_jpeg(std::string_view bytes, const InputSettings& input) { return JpegReader().read(bytes, input); }

}  // namespace hfm
