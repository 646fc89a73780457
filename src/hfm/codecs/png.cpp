#include <libdeflate.h>
#include <png.h>

#include <memory>

#include "hfm/codecs/codecs.h"
#include "hfm/codecs/decoders.h"

namespace hfm {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, this, on_read);
  }
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Raster read() {
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours give a better message.
    // Text and colour profiles are not used, and may be large.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"), 1);
    png_read_info(png_, info_);
    check_image_size(png_get_image_width(png_, info_), png_get_image_height(png_, info_));
    png_set_expand(png_);
    png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    Raster raster(png_get_image_width(png_, info_), png_get_image_height(png_, info_), png_get_channels(png_, info_),
                  png_get_bit_depth(png_, info_) == 16 ? SampleType::word : SampleType::byte);
    for (int pass = 0; pass < passes; ++pass) {
      for (size_t y = 0; y < size_t(raster.height); ++y) png_read_row(png_, raster.row(y), nullptr);
    }
    png_read_end(png_, info_);
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) != 0)
      raster.storage.orientation = exif_orientation(as_bytes(exif, size));
    return raster;
  }

 private:
  [[noreturn]] static void on_error(png_structp /*png*/, png_const_charp cause) {
    refuse("the PNG file is damaged: {}", cause);
  }

  static void on_read(png_structp png, png_bytep out, size_t count) {
    std::string_view& unread = static_cast<PngReader*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) refuse("the PNG file is cut short");
    unread.remove_prefix(unread.copy(reinterpret_cast<char*>(out), count));
  }

  std::string_view unread_;
  png_structp png_;
  png_infop info_;
};

void append_png_chunk(std::string& png, std::string_view type, std::string_view data) {
  append_number(png, data.size(), 4, true);
  const size_t start = png.size();
  png.append(type).append(data);
  append_number(png, libdeflate_crc32(0, &png[start], png.size() - start), 4, true);
}

/// The rows as PNG holds them before packing: each as its difference from the row above.
std::vector<uint8_t> filtered_png_rows(const Image& image, size_t channels) {
  const auto width = size_t(image.shape.width);
  const size_t row_bytes = 1 + width * channels;
  std::vector<uint8_t> rows(row_bytes * size_t(image.shape.height), PNG_FILTER_VALUE_UP);
  for (size_t channel = 0; channel < channels; ++channel) {
    const bool is_alpha = channel == size_t(image.shape.planes);
    const uint8_t* plane = is_alpha ? image.mask.data() : image.plane(int(channel));
    // PNG's colours do not lie on black yet.
    const auto sample = [&](size_t cell) {
      const int alpha = is_alpha || image.mask.empty() ? 255 : image.mask[cell];
      return alpha == 255 || alpha == 0 ? plane[cell] : std::min(255, (plane[cell] * 255 + alpha / 2) / alpha);
    };
    for (size_t y = 0, cell = 0; y < size_t(image.shape.height); ++y) {
      uint8_t* out = &rows[y * row_bytes + 1 + channel];
      for (size_t x = 0; x < width; ++x, ++cell) {
        out[x * channels] = uint8_t(sample(cell) - (y == 0 ? 0 : sample(cell - width)));
      }
    }
  }
  return rows;
}

}  // namespace

Raster decode_png(std::string_view bytes) {
  std::optional<Raster> plain = decode_plain_png(bytes);
  return plain ? std::move(*plain) : PngReader(bytes).read();
}

// libdeflate packs small images several times faster than libpng's zlib.
std::string encode_png(const Image& image) {
  if (image.behind != 0 && !image.mask.empty()) {
    Image on_black = image;
    lay_on(on_black, 0);
    return encode_png(on_black);
  }
  thread_local const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> packer(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!packer) throw std::bad_alloc();
  const bool masked = !image.mask.empty();
  const std::vector<uint8_t> rows = filtered_png_rows(image, size_t(image.shape.planes) + (masked ? 1 : 0));
  std::string packed(libdeflate_zlib_compress_bound(packer.get(), rows.size()), '\0');
  packed.resize(libdeflate_zlib_compress(packer.get(), rows.data(), rows.size(), packed.data(), packed.size()));

  std::string header;
  append_number(header, uint64_t(image.shape.width), 4, true);
  append_number(header, uint64_t(image.shape.height), 4, true);
  const int color_type = (image.shape.planes == 3 ? PNG_COLOR_MASK_COLOR : 0) | (masked ? PNG_COLOR_MASK_ALPHA : 0);
  header += {8, char(color_type), PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE, PNG_INTERLACE_NONE};
  std::string png(kPngSignature);
  append_png_chunk(png, "IHDR", header);
  append_png_chunk(png, "IDAT", packed);
  append_png_chunk(png, "IEND", "");
  return png;
}

}  // namespace hfm
