#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "hfm/codecs/decoders.h"

namespace hfm {
namespace {

class GifReader {
 public:
  explicit GifReader(std::string_view bytes) : unread_(bytes) {
    int error = 0;
    gif_.reset(DGifOpen(this, on_read, &error));
    if (!gif_) refuse_for(error);
  }

  /// An animation gives its first frame, which may cover only a part of the canvas.
  Raster read() {
    const int transparent = skip_to_image();
    check(DGifGetImageDesc(gif_.get()));
    const GifImageDesc& frame = gif_->Image;
    const ColorMapObject* palette = frame.ColorMap != nullptr ? frame.ColorMap : gif_->SColorMap;
    if (palette == nullptr) refuse_for(D_GIF_ERR_NO_COLOR_MAP);
    check_image_size(uint64_t(frame.Width), uint64_t(frame.Height));
    Raster raster(uint64_t(std::max(gif_->SWidth, frame.Left + frame.Width)),
                  uint64_t(std::max(gif_->SHeight, frame.Top + frame.Height)), 4);
    std::ranges::fill(raster.bytes, 0);
    std::vector<GifPixelType> indices(size_t(frame.Width));
    for (const int y : row_order(frame)) {
      check(DGifGetLine(gif_.get(), indices.data(), frame.Width));
      uint8_t* out = raster.row(size_t(frame.Top) + size_t(y)) + 4 * size_t(frame.Left);
      for (const int index : indices) {
        const GifColorType color = index < palette->ColorCount ? palette->Colors[index] : GifColorType{};
        if (index != transparent)
          std::ranges::copy(std::array<uint8_t, 4>{color.Red, color.Green, color.Blue, 255}, out);
        out += 4;
      }
    }
    return raster;
  }

 private:
  /// Returns the palette's index that is transparent in that image.
  int skip_to_image() {
    GraphicsControlBlock control{.TransparentColor = NO_TRANSPARENT_COLOR};
    while (true) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_.get(), &record));
      if (record == IMAGE_DESC_RECORD_TYPE) return control.TransparentColor;
      if (record != EXTENSION_RECORD_TYPE) refuse("the GIF file holds no image");
      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_.get(), &code, &block));
      if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) DGifExtensionToGCB(block[0], block + 1, &control);
      while (block != nullptr) check(DGifGetExtensionNext(gif_.get(), &block));
    }
  }

  static std::vector<int> row_order(const GifImageDesc& frame) {
    using Passes = std::vector<std::pair<int, int>>;  // The first row and the step.
    std::vector<int> rows;
    for (const auto& [first, step] : frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
      for (int y = first; y < frame.Height; y += step) rows.push_back(y);
    }
    return rows;
  }

  void check(int status) const {
    if (status == GIF_ERROR) refuse_for(gif_->Error);
  }

  [[noreturn]] static void refuse_for(int error) {
    const char* cause = GifErrorString(error);
    refuse("the GIF file is damaged or cut short: {}", cause != nullptr ? cause : "it cannot be decoded");
  }

  static int on_read(GifFileType* gif, GifByteType* out, int count) {
    std::string_view& unread = static_cast<GifReader*>(gif->UserData)->unread_;
    const size_t copied = unread.copy(reinterpret_cast<char*>(out), size_t(count));
    unread.remove_prefix(copied);
    return int(copied);
  }

  struct Close {
    void operator()(GifFileType* gif) const { DGifCloseFile(gif, nullptr); }
  };

  std::string_view unread_;
  std::unique_ptr<GifFileType, Close> gif_;
};

}  // namespace

Raster decode_gif(std::string_view bytes) { return GifReader(bytes).read(); }

}  // namespace hfm
