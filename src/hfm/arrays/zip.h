#pragma once

// The zip libraries keep several hundred bytes for each member and serve one thread for each open archive.
// A member here is a few numbers, from which any thread of any rank can read it.

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "hfm/arrays/byte_range.h"

namespace hfm {

struct ZipMember {
  static constexpr uint16_t kStored = 0, kDeflated = 8, kEncrypted = 0xffff;

  uint64_t offset = 0;  ///< Of its own header.
  uint64_t size = 0, packed_size = 0;
  uint32_t checksum = 0;
  uint16_t method = kStored;
  bool from_windows = false;  ///< Its name may then have backslashes and any code page.
};

bool looks_like_zip(std::string_view head);
/// Calls `visit` for each member that is not a folder, as stored.
void list_zip(const ByteRange& zip, const std::function<void(std::string_view name, const ZipMember&)>& visit);
/// Whether the member's own header has this name too. No checksum covers names.
bool zip_member_is_named(const ByteRange& zip, const ZipMember& member, std::string_view name);
/// Where its packed bytes begin. Refuses a member that is damaged, encrypted, or packed by another method than deflate.
uint64_t zip_member_start(const ByteRange& zip, const ZipMember& member);
/// Refuses the same, and a wrong checksum.
std::string read_zip_member(const ByteRange& zip, const ZipMember& member);
/// The same in parts, of which the first holds any header. The checksum is tested after the last.
void read_zip_member(const ByteRange& zip, const ZipMember& member, const std::function<void(std::string_view)>& take);

/// Writes members unpacked and undated, so that the same members always give the same bytes.
class ZipWriter {
 public:
  explicit ZipWriter(ByteSink write) : write_(std::move(write)) {}
  /// The member holds `parts`, one after the other.
  void add(std::string_view name, std::initializer_list<std::string_view> parts);
  void finish();

 private:
  ByteSink write_;
  std::string directory_;
  uint64_t written_ = 0, members_ = 0;
};

}  // namespace hfm
