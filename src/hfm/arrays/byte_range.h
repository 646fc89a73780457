#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "hfm/base/digest.h"
#include "hfm/base/error.h"

namespace hfm {

/// Bytes that can be read at any offset: a file, a part of one, or memory. It does not own them.
struct ByteRange {
  uint64_t size = 0;
  std::function<void(uint64_t offset, void* out, size_t count)> fetch;

  static ByteRange of(std::string_view bytes);
  /// Refuses a part that is not inside.
  void read(uint64_t offset, void* out, size_t count) const;
  std::string text(uint64_t offset, size_t count) const;
  /// Of all the bytes. Records beside outputs hold it, so its value must stay.
  Digest digest(Digest start = {}) const;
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

/// Unpacks a deflate stream, bare or in zlib's wrapping. False unless it is sound and gives exactly `size` bytes.
bool inflate_exactly(std::string_view packed, bool wrapped, void* out, size_t size);

/// Takes bytes in the order in which they are written.
using ByteSink = std::function<void(std::string_view bytes)>;

}  // namespace hfm
