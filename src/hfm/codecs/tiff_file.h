#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>
#include <vector>

#include "hfm/arrays/byte_range.h"

namespace hfm {

/// libtiff on a range of bytes, so that one page of a long stack is read without the others.
class TiffFile {
 public:
  explicit TiffFile(const ByteRange& bytes);

  TIFF* get() const { return tiff_.get(); }
  /// Refuses the file, with libtiff's last message, after a failure or if pixels were lost.
  void check(bool succeeded) const;

  template <class T>
  T field(uint32_t tag, T otherwise = 0) const {
    TIFFGetFieldDefaulted(get(), tag, &otherwise);
    return otherwise;
  }

  /// The numbers that `go_to` takes. For a file that has just been opened.
  std::vector<uint64_t> pages() const;
  void go_to(uint64_t page);

 private:
  /// Where the current page's last strip or tile ends.
  uint64_t end_of_pixels() const;
  bool ends_with_page() const;
  uint64_t frame_bytes() const;
  std::vector<uint64_t> frames(uint64_t count) const;

  static tmsize_t on_read(thandle_t handle, void* out, tmsize_t count);
  static toff_t on_seek(thandle_t handle, toff_t offset, int from);
  static int on_error(TIFF* tiff, void* handle, const char* module, const char* format, va_list values);
  static int on_warning(TIFF* tiff, void* handle, const char* module, const char* format, va_list values);

  const ByteRange& bytes_;
  uint64_t position_ = 0;
  uint64_t frame_shift_ = 0;  ///< From the pixels that the directory names to those of the wanted frame.
  std::array<char, 200> cause_{};
  bool lost_pixels_ = false;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace hfm
