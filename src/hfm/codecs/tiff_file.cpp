#include "hfm/codecs/tiff_file.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <string>
#include <string_view>
#include <tuple>

#include "hfm/base/error.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

/// Marks a page that has no directory, and is known by its number among the frames that follow the first.
constexpr uint64_t kFrameFlag = uint64_t{1} << 63;

/// What ImageJ, OME and tifffile say of a stack in its first page's description.
struct StackDescription {
  uint64_t images = 0, channels = 0;
  bool frames_fill_file = false;

  explicit StackDescription(std::string_view text) {
    const auto number_after = [text](std::string_view key) {
      uint64_t number = 0;
      const size_t at = text.find(key);
      if (at != std::string_view::npos)
        std::from_chars(text.data() + at + key.size(), text.data() + text.size(), number);
      return number;
    };
    if (text.starts_with("ImageJ=")) {
      images = number_after("\nimages=");
      channels = number_after("\nchannels=");
    } else if (text.find("<OME") != std::string_view::npos) {
      channels = number_after(" SizeC=\"");
    } else {
      frames_fill_file = text.starts_with("{\"shape\"") && text.find("\"truncated\": true") != std::string_view::npos;
    }
  }
};

}  // namespace

TiffFile::TiffFile(const ByteRange& bytes) : bytes_(bytes) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostImageBytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  const auto no_write = [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; };
  const auto size = [](thandle_t self) { return toff_t{static_cast<TiffFile*>(self)->bytes_.size}; };
  tiff_.reset(TIFFClientOpenExt(
      "image", "rm", this, on_read, no_write, on_seek, [](thandle_t) { return 0; }, size, nullptr, nullptr,
      options.get()));
  check(tiff_ != nullptr);
}

void TiffFile::check(bool succeeded) const {
  if (!succeeded || lost_pixels_) refuse("the TIFF file is damaged or cut short: {}", cause_.data());
}

std::vector<uint64_t> TiffFile::pages() const {
  const StackDescription stack(field<const char*>(TIFFTAG_IMAGEDESCRIPTION, ""));
  if (stack.channels > 1 && field<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) == 1 &&
      (stack.images > 1 || TIFFLastDirectory(get()) == 0)) {
    refuse("the TIFF file holds {} channels as pages, which are not read; save it as RGB, or one channel alone",
           stack.channels);
  }
  if (TIFFLastDirectory(get()) != 0 && field<uint16_t>(TIFFTAG_COMPRESSION) == COMPRESSION_NONE) {
    if (stack.images > 1) return frames(stack.images);
    if (stack.frames_fill_file)
      return frames(1 + (bytes_.size - std::min(end_of_pixels(), bytes_.size)) / frame_bytes());
  }
  std::vector<uint64_t> found;
  while (true) {
    const bool is_page = (field<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
    if (is_page) found.push_back(TIFFCurrentDirOffset(get()));
    if (found.size() > kMostPages) refuse("the TIFF file is past the limit of {} pages", kMostPages);
    if (TIFFLastDirectory(get()) != 0) return found;
    // Some writers leave a link to a next page that they never wrote.
    const bool may_be_last = ends_with_page() && found.size() >= stack.images;
    if (TIFFReadDirectory(get()) == 0) {
      check(may_be_last);
      return found;
    }
  }
}

void TiffFile::go_to(uint64_t page) {
  if ((page & kFrameFlag) != 0) {
    frame_shift_ = (page - kFrameFlag) * frame_bytes();
  } else if (page != TIFFCurrentDirOffset(get())) {
    check(TIFFSetSubDirectory(get(), page) != 0);
  }
}

uint64_t TiffFile::end_of_pixels() const {
  const uint32_t last = (TIFFIsTiled(get()) != 0 ? TIFFNumberOfTiles(get()) : TIFFNumberOfStrips(get())) - 1;
  return TIFFGetStrileOffset(get(), last) + TIFFGetStrileByteCount(get(), last);
}

/// A stack that was cut short goes on with a part of its next page.
bool TiffFile::ends_with_page() const {
  constexpr uint64_t kPadding = 16, kDirectoryWithValues = 512;
  const uint64_t directory = TIFFCurrentDirOffset(get()), pixels = end_of_pixels();
  return bytes_.size <= (directory < pixels ? pixels + kPadding : directory + kDirectoryWithValues);
}

uint64_t TiffFile::frame_bytes() const {
  const uint64_t begin = TIFFGetStrileOffset(get(), 0), end = end_of_pixels();
  check(begin < end);
  return end - begin;
}

/// ImageJ gives a stack of more than 4 GB one directory, and lets the other frames follow the first.
std::vector<uint64_t> TiffFile::frames(uint64_t count) const {
  if (count > kMostPages) refuse("the TIFF file is past the limit of {} pages", kMostPages);
  if (end_of_pixels() > bytes_.size || (bytes_.size - end_of_pixels()) / frame_bytes() < count - 1) {
    refuse("the TIFF file is cut short: it should hold {} images", count);
  }
  std::vector<uint64_t> found(count);
  for (uint64_t frame = 0; frame < count; ++frame) found[frame] = kFrameFlag + frame;
  return found;
}

tmsize_t TiffFile::on_read(thandle_t handle, void* out, tmsize_t count) {
  auto& self = *static_cast<TiffFile*>(handle);
  const uint64_t start = self.position_ + self.frame_shift_;
  const size_t available = std::min(uint64_t(count), self.bytes_.size - std::min(start, self.bytes_.size));
  try {
    if (available > 0) self.bytes_.read(start, out, available);
  } catch (const InputError&) {
    return -1;
  }
  self.position_ += available;
  return tmsize_t(available);
}

toff_t TiffFile::on_seek(thandle_t handle, toff_t offset, int from) {
  auto& self = *static_cast<TiffFile*>(handle);
  return self.position_ = offset + (from == SEEK_CUR ? self.position_ : from == SEEK_END ? self.bytes_.size : 0);
}

int TiffFile::on_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format, va_list values) {
  auto& cause = static_cast<TiffFile*>(handle)->cause_;
  std::ignore = std::vsnprintf(cause.data(), cause.size(), format, values);
  return 1;
}

/// The JPEG and fax codecs only warn when their data are damaged or end too soon.
int TiffFile::on_warning(TIFF* tiff, void* handle, const char* module, const char* format, va_list values) {
  auto& self = *static_cast<TiffFile*>(handle);
  if (self.lost_pixels_) return 1;
  on_error(tiff, handle, module, format, values);
  const std::string_view cause = self.cause_.data();
  self.lost_pixels_ = cause.starts_with("Premature") || cause.starts_with("Corrupt JPEG data");
  return 1;
}

}  // namespace hfm
