#include "hfm/arrays/zip.h"

#include <libdeflate.h>

#include <algorithm>
#include <utility>

#include "hfm/base/features.h"

namespace hfm {
namespace {

// The records of PKWARE's APPNOTE, by their signatures and fixed sizes.
constexpr std::string_view kZipLocal = "PK\3\4", kZipCentral = "PK\1\2", kZipEnd = "PK\5\6";
constexpr std::string_view kZip64End = "PK\6\6", kZip64Locator = "PK\6\7";
constexpr size_t kZipLocalBytes = 30, kZipCentralBytes = 46, kZipEndBytes = 22;
constexpr size_t kZip64EndBytes = 56, kZip64LocatorBytes = 20;
constexpr uint64_t kSeeZip64 = 0xffffffff;
constexpr uint64_t kZip64Field = 1, kUnicodeNameField = 0x7075;

struct ZipDirectory {
  uint64_t offset = 0, size = 0, members = 0;
};

ZipDirectory find_zip_directory(const ByteRange& zip) {
  const size_t tail_size = std::min<uint64_t>(zip.size, kZip64LocatorBytes + kZipEndBytes + 0xffff);
  const std::string tail = zip.text(zip.size - tail_size, tail_size);
  const size_t end = tail_size < kZipEndBytes ? std::string::npos : tail.rfind(kZipEnd, tail_size - kZipEndBytes);
  if (end == std::string::npos) refuse("the zip file is cut short: its directory is missing");
  if (end >= kZip64LocatorBytes && tail.substr(end - kZip64LocatorBytes, 4) == kZip64Locator) {
    if (number_at(tail, end - 4, 4) > 1) refuse("is one part of a split zip file; join the parts first");
    const std::string record = zip.text(number_at(tail, end - 12, 8), kZip64EndBytes);
    if (!record.starts_with(kZip64End)) refuse("the zip file's directory is damaged");
    return {number_at(record, 48, 8), number_at(record, 40, 8), number_at(record, 32, 8)};
  }
  if (number_at(tail, end + 4, 2) != 0) refuse("is one part of a split zip file; join the parts first");
  return {number_at(tail, end + 16, 4), number_at(tail, end + 12, 4), number_at(tail, end + 10, 2)};
}

void apply_zip_fields(std::string_view fields, ZipMember& member, std::string& name) {
  while (fields.size() >= 4) {
    const std::string_view field = fields.substr(4, number_at(fields, 2, 2));
    if (number_at(fields, 0, 2) == kZip64Field) {
      size_t at = 0;
      for (uint64_t* number : {&member.size, &member.packed_size, &member.offset}) {
        if (*number == kSeeZip64) *number = number_at(field, std::exchange(at, at + 8), 8);
      }
    }
    if (number_at(fields, 0, 2) == kUnicodeNameField && field.size() > 5) name = field.substr(5);
    fields.remove_prefix(4 + field.size());
  }
}

/// Appends pairs of a number and its size in bytes.
void append_zip_numbers(std::string& bytes, std::initializer_list<std::pair<uint64_t, size_t>> numbers) {
  for (const auto& [number, size] : numbers) append_number(bytes, number, size);
}

constexpr uint64_t kZip64Version = 45;

}  // namespace

bool looks_like_zip(std::string_view head) { return head.starts_with(kZipLocal) || head.starts_with(kZipEnd); }

void list_zip(const ByteRange& zip, const std::function<void(std::string_view, const ZipMember&)>& visit) {
  constexpr size_t kLongestRecord = kZipCentralBytes + size_t{3} * 0xffff;
  ZipDirectory unread = find_zip_directory(zip);
  std::string block;
  std::string name;
  for (std::string_view rest; !rest.empty() || unread.size > 0;) {
    if (rest.size() < kLongestRecord && unread.size > 0) {
      const size_t count = std::min<uint64_t>(unread.size, 1 << 20);
      rest = block = std::string(rest) + zip.text(unread.offset, count);
      unread.offset += count;
      unread.size -= count;
    }
    if (!rest.starts_with(kZipCentral)) refuse("the zip file's directory is damaged");
    const size_t name_size = number_at(rest, 28, 2);
    const size_t fields_size = number_at(rest, 30, 2);
    const size_t record_size = kZipCentralBytes + name_size + fields_size + number_at(rest, 32, 2);
    if (record_size > rest.size()) refuse("the zip file's directory is damaged");
    ZipMember member{.offset = number_at(rest, 42, 4),
                     .size = number_at(rest, 24, 4),
                     .packed_size = number_at(rest, 20, 4),
                     .checksum = uint32_t(number_at(rest, 16, 4)),
                     .method = uint16_t(number_at(rest, 10, 2))};
    if ((number_at(rest, 8, 2) & 1) != 0) member.method = ZipMember::kEncrypted;
    name = rest.substr(kZipCentralBytes, name_size);
    apply_zip_fields(rest.substr(kZipCentralBytes + name_size, fields_size), member, name);
    member.from_windows = number_at(rest, 5, 1) == 0;
    if (!name.ends_with('/')) visit(name, member);
    rest.remove_prefix(record_size);
    --unread.members;
  }
  // Old writers let the count wrap at 16 bits.
  if (uint16_t(unread.members) != 0) refuse("the zip file's directory is damaged");
}

bool zip_member_is_named(const ByteRange& zip, const ZipMember& member, std::string_view name) {
  const std::string header = zip.text(member.offset, kZipLocalBytes + name.size());
  return number_at(header, 26, 2) == name.size() && header.ends_with(name);
}

uint64_t zip_member_start(const ByteRange& zip, const ZipMember& member) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (member.method == ZipMember::kEncrypted) refuse("the member is encrypted");
  if (member.method != ZipMember::kStored && member.method != ZipMember::kDeflated) {
    refuse("the member is packed by zip method {}; only deflate is read", member.method);
  }
  const std::string header = zip.text(member.offset, kZipLocalBytes);
  const bool stored = member.method == ZipMember::kStored;
  const bool sizes_agree =
      stored ? member.size == member.packed_size
             : member.size / kBestDeflateRatio <= member.packed_size && member.packed_size / 2 <= member.size + 1024;
  if (!header.starts_with(kZipLocal) || !sizes_agree || member.packed_size > zip.size) refuse("the member is damaged");
  return member.offset + kZipLocalBytes + number_at(header, 26, 2) + number_at(header, 28, 2);
}

void read_zip_member(const ByteRange& zip, const ZipMember& member, const std::function<void(std::string_view)>& take) {
  constexpr uint64_t kCachedBytes = 1 << 18;
  const uint64_t start = zip_member_start(zip, member);
  const bool stored = member.method == ZipMember::kStored;
  Buffer<char> part(stored ? std::min(member.size, kCachedBytes) : member.size);
  uint32_t checksum = 0;
  for (uint64_t done = 0; done < member.size; done += part.size()) {
    part.resize(std::min<uint64_t>(part.size(), member.size - done));
    if (stored) {
      zip.read(start + done, part.data(), part.size());
    } else if (!inflate_exactly(zip.text(start, member.packed_size), false, part.data(), part.size())) {
      refuse("the member is damaged");
    }
    checksum = libdeflate_crc32(checksum, part.data(), part.size());
    take({part.data(), part.size()});
  }
  if (checksum != member.checksum) refuse("the member is damaged: its checksum is wrong");
}

std::string read_zip_member(const ByteRange& zip, const ZipMember& member) {
  std::string bytes;
  read_zip_member(zip, member, [&](std::string_view part) { bytes += part; });
  return bytes;
}

// Sizes always go in Zip64 fields, as NumPy's do, so that small and large files take one path.
void ZipWriter::add(std::string_view name, std::initializer_list<std::string_view> parts) {
  constexpr uint64_t kUtf8Names = 0x800;
  constexpr uint64_t kFirstOf1980 = 0x21;
  uint32_t checksum = 0;
  uint64_t size = 0;
  for (const std::string_view part : parts) {
    if (!part.empty()) checksum = libdeflate_crc32(checksum, part.data(), part.size());
    size += part.size();
  }
  std::string common;
  append_zip_numbers(common, {{kZip64Version, 2}, {kUtf8Names, 2}, {ZipMember::kStored, 2}, {0, 2}, {kFirstOf1980, 2}});
  append_zip_numbers(common, {{checksum, 4}, {kSeeZip64, 4}, {kSeeZip64, 4}, {name.size(), 2}});

  append_number(directory_.append(kZipCentral), kZip64Version, 2);
  append_zip_numbers(directory_.append(common), {{28, 2}, {0, 2}, {0, 2}, {0, 2}, {0, 4}, {kSeeZip64, 4}});
  append_zip_numbers(directory_.append(name), {{kZip64Field, 2}, {24, 2}, {size, 8}, {size, 8}, {written_, 8}});

  std::string header(kZipLocal);
  append_number(header.append(common), 20, 2);
  append_zip_numbers(header.append(name), {{kZip64Field, 2}, {16, 2}, {size, 8}, {size, 8}});
  write_(header);
  for (const std::string_view part : parts) write_(part);
  written_ += header.size() + size;
  ++members_;
}

void ZipWriter::finish() {
  const uint64_t size = directory_.size();
  const uint64_t few = std::min<uint64_t>(members_, 0xffff);
  append_zip_numbers(directory_.append(kZip64End), {{kZip64EndBytes - 12, 8}, {kZip64Version, 2}, {kZip64Version, 2}});
  append_zip_numbers(directory_, {{0, 8}, {members_, 8}, {members_, 8}, {size, 8}, {written_, 8}});
  append_zip_numbers(directory_.append(kZip64Locator), {{0, 4}, {written_ + size, 8}, {1, 4}});
  append_zip_numbers(directory_.append(kZipEnd), {{0, 4}, {few, 2}, {few, 2}, {std::min(size, kSeeZip64), 4}});
  append_zip_numbers(directory_, {{std::min(written_, kSeeZip64), 4}, {0, 2}});
  write_(directory_);
}

}  // namespace hfm
