#pragma once

#include <archive.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>

namespace hfm {

/// A libarchive handle that takes its bytes from a function, and never asks for those that it skips.
class LibarchiveReader {
 public:
  /// Returns fewer bytes than `count` only at the end.
  using ReadSome = std::function<size_t(uint64_t offset, void* out, size_t count)>;

  /// `configure` chooses the formats and filters. `damage` is the message with which a damaged file is refused.
  LibarchiveReader(ReadSome read_some, size_t block_bytes, std::string damage, void (*configure)(archive*));
  LibarchiveReader(const LibarchiveReader&) = delete;
  LibarchiveReader& operator=(const LibarchiveReader&) = delete;

  archive* get() const { return handle_.get(); }
  /// Null after the last.
  archive_entry* next_entry();
  /// Of the current entry. Returns 0 at its end.
  size_t read_data(void* out, size_t count);
  void skip_data();
  /// How many unpacked bytes lie behind.
  uint64_t position() const { return uint64_t(archive_filter_bytes(get(), 0)); }

 private:
  void check(bool sound) const;

  ReadSome read_some_;
  std::string block_, damage_;
  uint64_t offset_ = 0;
  std::exception_ptr error_;  ///< It cannot be thrown through C.
  std::unique_ptr<archive, int (*)(archive*)> handle_;
};

}  // namespace hfm
