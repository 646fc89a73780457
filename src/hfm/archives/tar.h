#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "hfm/files/byte_file.h"

namespace hfm {

struct TarMember {
  enum class Kind { file, hard_link, symbolic_link, sparse };

  std::string name;
  Kind kind = Kind::file;
  uint64_t offset = 0, size = 0;  ///< In the unpacked archive. A sparse member's offset is that of its header.
  std::string target;             ///< What a link names.
};

/// Whether a file's first 512 bytes are those of a tar file.
bool looks_like_tar(std::string_view head);
/// Calls `visit` for each file and link of a ustar, GNU or pax archive, reading only the headers.
/// Refuses an archive that is damaged or cut short.
void list_tar(const ByteFile& tar, const std::function<void(const TarMember&)>& visit);

/// Its bytes, with the holes filled.
std::string read_sparse_member(const ByteFile& tar, uint64_t offset, uint64_t size);

/// One member as it stands in a tar file, for ranks that prepare parts of an archive. It carries no date or owner.
std::string tar_member(std::string_view name, std::string_view bytes);

/// Writes a tar file member by member. It appears under its name on `commit`.
class TarWriter {
 public:
  explicit TarWriter(const Path& path) : file_(path) {}
  void add(std::string_view name, std::string_view bytes) { add_members(tar_member(name, bytes)); }
  /// Takes any number of results of `tar_member`, joined.
  void add_members(std::string_view members) { file_.write(members); }
  void commit();

 private:
  AtomicFile file_;
};

}  // namespace hfm
