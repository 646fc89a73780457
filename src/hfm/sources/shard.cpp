#include "hfm/sources/shard.h"

#include <algorithm>

#include "hfm/archives/tar.h"
#include "hfm/data/labels.h"
#include "hfm/files/paths.h"
#include "hfm/image/mapping.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

void check_image_bytes(uint64_t size) {
  if (size > kMostImageBytes) refuse("{} bytes is past the limit of {} for one image", size, kMostImageBytes);
}

}  // namespace

Path file_of(const Shard& shard, const std::string& name) {
  const Path folder = shard.path;
  if (!shard.is_list) return folder / name;
  // A list may come from another system than its files.
  std::string slashed = name;
  std::ranges::replace(slashed, '\\', '/');
  for (const std::string& spelling : {with_accents(slashed), with_accents(slashed, Accents::decomposed)}) {
    std::error_code ignored;
    if (spelling != name && !exists(folder / name, ignored) && exists(folder / spelling, ignored))
      return folder / spelling;
  }
  return folder / name;
}

bool may_have_pages(std::string_view name) {
  return kind_of_name(name) == NameKind::unknown || extension_of(name).starts_with("tif");
}

std::vector<uint64_t> several_pages(const std::function<ByteRange()>& open) {
  try {
    const ByteRange bytes = open();
    if (image_format(bytes.text(0, 16)) != "TIFF") return {};
    std::vector<uint64_t> pages = tiff_pages(bytes);
    return pages.size() > 1 ? pages : std::vector<uint64_t>();
  } catch (const InputError&) {
    return {};  // Reading it will give the reason.
  }
}

void add_pages(Listing& listing, Entry entry, const std::vector<uint64_t>& pages) {
  if (pages.empty()) listing.add(entry);
  for (const uint64_t offset : pages) {
    ++entry.page;
    entry.page_offset = offset;
    listing.add(entry);
  }
}

Raster decode_entry(const ByteRange& bytes, const Entry& entry, const InputSettings& input) {
  if (entry.page > 0) return decode_tiff(bytes, entry.page_offset);
  check_image_bytes(bytes.size);
  Buffer<char> whole(bytes.size);
  bytes.read(0, whole.data(), whole.size());
  const std::string_view file(whole.data(), whole.size());
  // Most camera raw files are TIFF files, whose first page is a small preview.
  if (is_unread_extension(entry.name) && (image_format(file).empty() || image_format(file) == "TIFF")) {
    refuse("the .{} format is not read; convert the image to PNG, JPEG or TIFF", extension_of(entry.name));
  }
  return decode_raster(file, input);
}

Traits traits_of_entry(const ByteRange& bytes, const Entry& entry) {
  const Raster glance = decode_entry(bytes, entry, {.width = 16, .height = 16, .color = Color::rgb});
  const Traits traits = traits_of(glance);
  // Decoding a JPEG file small dims fine detail, so only the whole image can show that it is faint.
  if (glance.storage.reduction == 1 || traits.values.width() >= kFaintBytes) return traits;
  return traits_of(decode_entry(bytes, entry, {.color = Color::rgb}));
}

ArchiveFile::ArchiveFile(const Path& path) : file_(path), is_zip_(looks_like_zip(file_.head(4))) {
  if (looks_like_one(file_)) return;
  const std::string head = file_.head(kImageHeadBytes);
  if (head.starts_with("7z\xbc\xaf") || head.starts_with("Rar!")) {
    refuse("{}: 7z and RAR archives are not read; use tar or zip", path.string());
  }
  if (head.empty()) refuse("{}: the file is empty", path.string());
  refuse("{}: is not a tar or zip file, or is cut short", path.string());
}

bool ArchiveFile::looks_like_one(const ByteFile& file) {
  const std::string head = file.head(kImageHeadBytes);
  return (looks_like_zip(head) && !file.compressed()) || looks_like_tar(head);
}

ByteRange ArchiveFile::member(const ZipMember& place) const {
  const bool sparse = !is_zip_ && place.method == Entry::kSparse;
  if (!is_zip_ && !sparse && !file_.compressed()) return file_.part(place.offset, place.size);
  check_image_bytes(place.size);
  std::unique_lock lock(guard_);
  std::shared_ptr<const std::string> bytes = kept_offset_ == place.offset ? kept_ : nullptr;
  lock.unlock();
  if (!bytes) {
    bytes = std::make_shared<const std::string>(is_zip_  ? read_zip_member(file_.part(0, file_.stored_size()), place)
                                                : sparse ? read_sparse_member(file_, place.offset, place.size)
                                                         : file_.part(place.offset, place.size).text(0, place.size));
    lock.lock();
    kept_ = image_format(*bytes) == "TIFF" ? bytes : nullptr;
    kept_offset_ = place.offset;
  }
  return {bytes->size(),
          [bytes](uint64_t offset, void* out, size_t count) { bytes->copy(static_cast<char*>(out), count, offset); }};
}

}  // namespace hfm
