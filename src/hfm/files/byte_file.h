#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "hfm/arrays/byte_range.h"
#include "hfm/files/files.h"

namespace hfm {

/// A file, read at any offset from any thread. A gzip, bzip2, xz or zstd file reads as what it unpacks to.
/// gzip goes back to the nearest of a bounded number of remembered places. The others have no such places, so what has
/// been unpacked is kept in a temporary file.
class ByteFile {
 public:
  explicit ByteFile(Path path);
  /// Reads as the deflate stream at `offset`, which is a member of a zip file.
  ByteFile(Path path, uint64_t offset, uint32_t checksum);
  ~ByteFile();
  ByteFile(const ByteFile&) = delete;
  ByteFile& operator=(const ByteFile&) = delete;

  const Path& path() const { return file_.path(); }
  bool compressed() const { return gzip_ || spool_; }
  uint64_t stored_size() const { return file_.size(); }
  /// False if it is certainly shorter than `size`, once unpacked.
  bool may_hold(uint64_t size) const;
  /// Returns fewer bytes than `count` only at the end.
  size_t read_some(uint64_t offset, void* out, size_t count) const;
  /// Refuses a file that ends too soon.
  void read(uint64_t offset, void* out, size_t count) const;
  /// Up to `count` bytes from the start.
  std::string head(size_t count) const;
  ByteRange part(uint64_t offset, uint64_t size) const;

 private:
  class Gzip;
  class Spool;
  InputFile file_;
  std::unique_ptr<Gzip> gzip_;
  std::unique_ptr<Spool> spool_;
};

}  // namespace hfm
