#include "hfm/arrays/byte_range.h"
#include "hfm/base/features.h"

#include <libdeflate.h>
#include <algorithm>
#include <memory>
#include <new>

namespace hfm {

ByteRange ByteRange::of(std::string_view bytes) {
  return {bytes.size(),
          [bytes](uint64_t offset, void* out, size_t count) { bytes.copy(static_cast<char*>(out), count, offset); }};
}

void ByteRange::read(uint64_t offset, void* out, size_t count) const {
  if (offset > size || count > size - offset) refuse("the file is cut short");
  fetch(offset, out, count);
}

std::string ByteRange::text(uint64_t offset, size_t count) const {
  if (count > size) refuse("the file is cut short");
  std::string bytes(count, '\0');
  read(offset, bytes.data(), count);
  return bytes;
}

Digest ByteRange::digest(Digest start) const {
  Buffer<char> block(std::min<uint64_t>(size, 1 << 18));
  for (uint64_t offset = 0; offset < size; offset += block.size()) {
    block.resize(std::min<uint64_t>(block.size(), size - offset));
    read(offset, block.data(), block.size());
    start.add(block.data(), block.size());
  }
  return start;
}

bool inflate_exactly(std::string_view packed, bool wrapped, void* out, size_t size) {
  thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  const auto unpack = wrapped ? libdeflate_zlib_decompress : libdeflate_deflate_decompress;
  return unpack(state.get(), packed.data(), packed.size(), out, size, nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace hfm
