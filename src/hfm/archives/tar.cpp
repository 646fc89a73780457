#include "hfm/archives/tar.h"

#include <archive_entry.h>

#include "hfm/files/libarchive_reader.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

constexpr size_t kTarBlock = 512;
constexpr size_t kTarEndBytes = 2 * kTarBlock;

LibarchiveReader tar_reader(LibarchiveReader::ReadSome read_some, size_t block_bytes) {
  return {std::move(read_some), block_bytes, "the tar file is cut short or damaged", [](archive* handle) {
            archive_read_support_format_tar(handle);
            // Nothing must be lost from archives that were joined with cat.
            archive_read_set_format_option(handle, "tar", "read_concatenated_archives", "1");
          }};
}

LibarchiveReader tar_reader(const ByteFile& tar, uint64_t start) {
  // Reading ahead saves calls to the system, but in a packed file it would pass the member that the caller reads next.
  return tar_reader(
      [&tar, start](uint64_t at, void* out, size_t count) { return tar.read_some(start + at, out, count); },
      tar.compressed() ? kTarBlock : 16 * kTarBlock);
}

}  // namespace

bool looks_like_tar(std::string_view head) {
  try {
    tar_reader([head](uint64_t at, void* out, size_t count) { return head.copy(static_cast<char*>(out), count, at); },
               kTarBlock);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void list_tar(const ByteFile& tar, const std::function<void(const TarMember&)>& visit) {
  LibarchiveReader reader = tar_reader(tar, 0);
  TarMember member;
  uint64_t members_end = 0;
  while (archive_entry* entry = reader.next_entry()) {
    const char* name = archive_entry_pathname(entry);
    const char* hard_target = archive_entry_hardlink(entry);
    const char* target = hard_target != nullptr ? hard_target : archive_entry_symlink(entry);
    member.name = name != nullptr ? name : "";
    member.target = target != nullptr ? target : "";
    member.kind = archive_entry_sparse_count(entry) > 0 ? TarMember::Kind::sparse : TarMember::Kind::file;
    if (target != nullptr)
      member.kind = hard_target != nullptr ? TarMember::Kind::hard_link : TarMember::Kind::symbolic_link;
    member.offset = member.kind == TarMember::Kind::sparse ? members_end : reader.position();
    member.size = uint64_t(archive_entry_size(entry));
    if (target != nullptr || archive_entry_filetype(entry) == AE_IFREG) visit(member);
    reader.skip_data();
    members_end = reader.position();
  }
  // libarchive does not miss the closing blanks, which alone show that no member is lost.
  if (reader.position() < members_end + kTarBlock) refuse("the tar file is cut short");
}

std::string read_sparse_member(const ByteFile& tar, uint64_t offset, uint64_t size) {
  LibarchiveReader reader = tar_reader(tar, offset);
  if (reader.next_entry() == nullptr) refuse("the tar file is cut short");
  std::string bytes(size, '\0');  // A last hole is not delivered.
  for (size_t done = 0, count = 1; done < size && count > 0; done += count) {
    count = reader.read_data(&bytes[done], size - done);
  }
  return bytes;
}

std::string tar_member(std::string_view name, std::string_view bytes) {
  if (name.size() > kMostNameBytes || bytes.size() > kMostImageBytes) {
    refuse("{}: is past the limits for a member of an archive", name.substr(0, 200));
  }
  std::string tar(name.size() + bytes.size() + 4 * kTarBlock + kTarEndBytes, '\0');
  size_t used = 0;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  if (!writer || !entry) throw std::bad_alloc();
  archive_entry_copy_pathname(entry.get(), std::string(name).c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_size(entry.get(), la_int64_t(bytes.size()));
  archive_write_set_format_gnutar(writer.get());
  archive_write_set_bytes_per_block(writer.get(), 0);
  if (archive_write_open_memory(writer.get(), tar.data(), tar.size(), &used) != ARCHIVE_OK ||
      archive_write_header(writer.get(), entry.get()) < ARCHIVE_WARN ||
      archive_write_data(writer.get(), bytes.data(), bytes.size()) < 0 ||
      archive_write_close(writer.get()) != ARCHIVE_OK) {
    fail("cannot pack {}: {}", name, archive_error_string(writer.get()));
  }
  tar.resize(used - kTarEndBytes);
  return tar;
}

void TarWriter::commit() {
  file_.write(std::string(kTarEndBytes, '\0'));
  file_.commit();
}

}  // namespace hfm
