#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "hfm/arrays/byte_range.h"
#include "hfm/base/text.h"

namespace hfm {

using Path = std::filesystem::path;

/// A file opened for reading at any offset, from any thread.
class InputFile {
 public:
  enum class Role {
    input,  ///< Reading fails once it has changed, and an InputWatch learns of it.
    own,    ///< One that hfm keeps for itself, and may replace.
  };

  /// Refuses a path that is missing, unreadable or a folder.
  explicit InputFile(Path path, Role role = Role::input);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  const Path& path() const { return path_; }
  uint64_t size() const { return size_; }
  /// Refuses a file that ends too soon.
  void read(uint64_t offset, void* out, size_t count) const;
  std::string text() const;
  /// All of it, for as long as this object lives.
  ByteRange bytes() const { return {size_, std::bind_front(&InputFile::read, this)}; }

 private:
  Path path_;
  int descriptor_;
  uint64_t size_ = 0;
  std::optional<uint64_t> version_;
};

/// A file that appears under its name whole or not at all. Without `commit`, nothing is left.
class AtomicFile {
 public:
  static constexpr size_t kPage = 4096;

  /// Makes the folders above `path`. Refuses to replace an input.
  explicit AtomicFile(Path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);
  ByteSink sink() { return std::bind_front(&AtomicFile::write, this); }
  /// For a first write, of many bytes that begin on a kPage. Where the file system can, it takes them straight from
  /// there, since filling its cache takes as long as working them out.
  void write_uncached(std::string_view bytes);
  /// Gives the file its name, once it is on the disk.
  void commit();
  /// The same without waiting for the disk, for files that are checked on reading and can be made again.
  void commit_unsynced();

 private:
  [[noreturn]] void report() const;

  Path path_, temporary_;
  int descriptor_ = -1;
};

/// The whole of a file. One of more than `limit` bytes is refused.
std::string read_file(const Path& path, uint64_t limit = UINT64_MAX);
/// The same for a file that hfm keeps for itself. Nothing if it is not there, which may change at any moment.
std::optional<std::string> read_own_file(const Path& path);
void write_file(const Path& path, std::string_view bytes);
/// Refuses an input. A missing file is no fault.
void remove_file(const Path& path);

/// Removes what killed writers left in a folder. Where others may still be writing, give the least age of such a file.
void remove_unfinished_files(const Path& folder, std::chrono::hours least_age = {});

}  // namespace hfm
