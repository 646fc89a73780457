#include "hfm/archives/tar.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "hfm/base/features.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

constexpr uint64_t kTarBlock = 512;
constexpr uint64_t kMostTarRecordBytes = 1 << 20;

/// A field of the ustar header.
struct TarField {
  size_t offset, size;
  std::string_view in(std::string_view header) const { return header.substr(offset, size); }
};
constexpr TarField kTarName{0, 100}, kTarMode{100, 8}, kTarOwner{108, 8}, kTarGroup{116, 8}, kTarSize{124, 12};
constexpr TarField kTarTime{136, 12}, kTarChecksum{148, 8}, kTarType{156, 1}, kTarTarget{157, 100};
constexpr TarField kTarMagic{257, 8}, kTarPrefix{345, 155};

std::string_view before_null(std::string_view text) { return text.substr(0, text.find('\0')); }

bool is_blank_block(std::string_view block) { return block.find_first_not_of('\0') == std::string_view::npos; }

/// Octal digits or, after a set bit, a binary number.
uint64_t tar_number(std::string_view field) {
  if (field[0] == '\x80') return number_at(field, field.size() - 8, 8, true);
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  uint64_t number = 0;
  std::from_chars(field.data(), field.data() + field.size(), number, 8);
  return number;
}

uint64_t tar_checksum(std::string_view header) {
  uint32_t sum = 0;
  for (size_t i = 0; i < kTarBlock; ++i) sum += uint8_t(header[i]);
  for (const char byte : kTarChecksum.in(header)) sum += uint32_t{' '} - uint8_t(byte);
  return sum;
}

bool is_tar_header(std::string_view block) {
  return block.size() >= kTarBlock && tar_checksum(block) == tar_number(kTarChecksum.in(block));
}

/// What GNU and pax records say about the member that follows them.
struct TarOverrides {
  std::string name, target;
  std::optional<uint64_t> size;
  bool sparse = false;

  /// Each line is "LENGTH KEY=VALUE\n".
  void read_pax(std::string_view lines) {
    while (!lines.empty() && lines[0] != '\0') {
      size_t length = 0;
      std::from_chars(lines.data(), lines.data() + lines.size(), length);
      const size_t space = lines.find(' ');
      const size_t equals = lines.find('=');
      if (length > lines.size() || equals >= length || space >= equals) refuse("a pax header is damaged");
      const std::string_view key = lines.substr(space + 1, equals - space - 1);
      const std::string_view value = lines.substr(equals + 1, std::max(length, equals + 2) - equals - 2);
      if (key == "path" || key == "GNU.sparse.name") name = value;
      if (key == "linkpath") target = value;
      if (key == "size") std::from_chars(value.data(), value.data() + value.size(), size.emplace());
      if (key.starts_with("GNU.sparse.")) sparse = true;
      lines.remove_prefix(length);
    }
  }
};

void describe_tar_member(std::string_view header, const TarOverrides& overrides, TarMember& member) {
  member.name = overrides.name;
  if (member.name.empty()) {
    const bool is_posix = before_null(kTarMagic.in(header)) == "ustar";
    if (is_posix) member.name = before_null(kTarPrefix.in(header));
    member.name.append(member.name.empty() ? "" : "/").append(before_null(kTarName.in(header)));
  }
  member.target = overrides.target.empty() ? before_null(kTarTarget.in(header)) : overrides.target;
  const char type = kTarType.in(header)[0];
  member.kind = TarMember::Kind::file;
  if (type == '1') member.kind = TarMember::Kind::hard_link;
  if (type == '2') member.kind = TarMember::Kind::symbolic_link;
  if (type == 'S' || overrides.sparse) member.kind = TarMember::Kind::sparse;
}

std::string tar_record(std::string_view name, char type, std::string_view bytes) {
  std::string record(kTarBlock + round_up<size_t>(bytes.size(), kTarBlock), '\0');
  const auto put = [&](TarField field, std::string_view text) { text.copy(&record[field.offset], field.size); };
  const auto put_number = [&](TarField field, uint64_t number) {
    put(field, fmt::format("{:0{}o}", number, field.size - 1));
  };
  put(kTarName, name);
  put_number(kTarMode, 0644);
  for (const TarField field : {kTarOwner, kTarGroup, kTarTime}) put_number(field, 0);
  put_number(kTarSize, bytes.size());
  put(kTarType, {&type, 1});
  put(kTarMagic, std::string("ustar") + '\0' + "00");
  put_number(kTarChecksum, tar_checksum(record));
  bytes.copy(&record[kTarBlock], bytes.size());
  return record;
}

}  // namespace

bool looks_like_tar(std::string_view head) {
  return is_tar_header(head) || (head.size() >= kTarBlock && is_blank_block(head));
}

void list_tar(const ByteFile& tar, const std::function<void(const TarMember&)>& visit) {
  std::string header(kTarBlock, '\0');
  TarOverrides overrides;
  TarMember member;
  bool closed = false;
  // Reading goes on past the closing blanks, so that nothing is lost from archives that were joined with cat.
  for (uint64_t offset = 0; tar.read_some(offset, header.data(), kTarBlock) == kTarBlock;) {
    offset += kTarBlock;
    if (is_blank_block(header)) {
      closed = true;
      continue;
    }
    if (!is_tar_header(header)) refuse("the tar file is damaged at byte {}", offset - kTarBlock);
    closed = false;
    const char type = kTarType.in(header)[0];
    uint64_t size = tar_number(kTarSize.in(header));
    if (type == 'L' || type == 'K' || type == 'x') {
      if (size > kMostTarRecordBytes) refuse("the tar file is damaged at byte {}", offset - kTarBlock);
      const std::string record = tar.part(offset, size).text(0, size);
      if (type == 'x') overrides.read_pax(record);
      if (type != 'x') (type == 'L' ? overrides.name : overrides.target) = before_null(record);
    } else {
      size = type >= '1' && type <= '6' ? 0 : overrides.size.value_or(size);
      if (size > (uint64_t{1} << 60) || (!tar.compressed() && offset + size > tar.stored_size())) break;
      describe_tar_member(header, std::exchange(overrides, {}), member);
      member.offset = offset;
      member.size = size;
      const bool holds_file = type == '\0' || std::string_view("0127S").find(type) != std::string_view::npos;
      if (holds_file && !member.name.ends_with('/')) visit(member);
    }
    offset += round_up(size, kTarBlock);
  }
  if (!closed) refuse("the tar file is cut short");
}

std::string tar_member(std::string_view name, std::string_view bytes) {
  if (name.size() > kMostNameBytes || bytes.size() > kMostImageBytes) {
    refuse("{}: is past the limits for a member of an archive", name.substr(0, 200));
  }
  if (name.size() <= kTarName.size) return tar_record(name, '0', bytes);
  return tar_record("././@LongLink", 'L', std::string(name) + '\0') + tar_record(name, '0', bytes);
}

void TarWriter::commit() {
  file_.write(std::string(2 * kTarBlock, '\0'));
  file_.commit();
}

}  // namespace hfm
