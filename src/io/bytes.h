#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/files.h"

namespace hfm {

/// Bytes that can be read at any offset: a file, a part of one, or memory. It does not own them.
struct ByteRange {
  uint64_t size = 0;
  std::function<void(uint64_t offset, void* out, size_t count)> fetch;

  static ByteRange of(std::string_view bytes);
  /// Refuses a part that is not inside.
  void read(uint64_t offset, void* out, size_t count) const;
  std::string text(uint64_t offset, size_t count) const;
};

/// A file, read at any offset from any thread. A gzip file reads as what it unpacks to: forwards at the speed of
/// unpacking, and backwards from the nearest of a bounded number of remembered places.
class ByteFile {
 public:
  explicit ByteFile(Path path);
  ~ByteFile();
  ByteFile(const ByteFile&) = delete;
  ByteFile& operator=(const ByteFile&) = delete;

  const Path& path() const { return file_.path(); }
  bool compressed() const { return gzip_ != nullptr; }
  uint64_t stored_size() const { return file_.size(); }
  /// Returns fewer bytes than `count` only at the end.
  size_t read_some(uint64_t offset, void* out, size_t count) const;
  /// Refuses a file that ends too soon.
  void read(uint64_t offset, void* out, size_t count) const;
  /// Up to `count` bytes from the start.
  std::string head(size_t count) const;
  ByteRange part(uint64_t offset, uint64_t size) const;

 private:
  class Gzip;
  InputFile file_;
  std::unique_ptr<Gzip> gzip_;
};

/// The whole number in the `size` bytes at `offset`. Refuses bytes that end too soon.
inline uint64_t number_at(std::string_view bytes, uint64_t offset, size_t size, bool big_endian = false) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse("the file is cut short");
  uint64_t number = 0;
  for (size_t i = 0; i < size; ++i) number = number << 8 | uint8_t(bytes[offset + (big_endian ? i : size - 1 - i)]);
  return number;
}

inline void append_number(std::string& bytes, uint64_t number, size_t size, bool big_endian = false) {
  for (size_t i = 0; i < size; ++i) bytes += char(number >> (8 * (big_endian ? size - 1 - i : i)));
}

/// Returns what `work` returns. If it is refused, the message gains the file's name, unless it begins with it.
template <class Work>
auto naming(const Path& path, Work work) {
  try {
    return work();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(path.string() + ":")) throw;
    refuse("{}: {}", path.string(), error.what());
  }
}

/// Unpacks a deflate stream, bare or in zlib's wrapping. False unless it is sound and gives exactly `size` bytes.
bool inflate_exactly(std::string_view packed, bool wrapped, void* out, size_t size);

}  // namespace hfm
