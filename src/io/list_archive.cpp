#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "base/text.h"
#include "io/paths.h"
#include "io/read_limits.h"
#include "io/reading.h"
#include "io/shard.h"
#include "io/tar.h"

namespace hfm {
namespace {

/// Without the "./" or "/" in front, and without doubled slashes.
std::string member_name(std::string_view name) {
  std::string plain;
  for (size_t start = 0; start < name.size();) {
    const std::string_view part = name.substr(start, name.find('/', start) - start);
    if (!part.empty() && part != ".") plain.append(plain.empty() ? "" : "/").append(part);
    start += part.size() + 1;
  }
  return plain;
}

/// Members come in any order, so labels and links are joined to their images once all have been seen.
class ArchiveLister {
 public:
  explicit ArchiveLister(Shard& shard) : shard_(shard), archive_(shard.path) {}

  void list() {
    const ByteFile& file = archive_.file();
    if (archive_.is_zip()) {
      list_zip(file.part(0, file.stored_size()), [&](std::string_view name, const ZipMember& place) {
        take({.name = member_name(name), .place = place});
      });
    } else {
      list_tar(file, [&](const TarMember& member) { take_from_tar(member); });
    }
    if (!links_.empty()) find_link_targets();
    std::optional<std::string> wrapper;
    found_.for_each([&](Entry& entry) {
      if (const auto link = links_.find(entry.name); link != links_.end()) follow(entry, link->second);
      if (!classes_.empty()) entry.label = class_of(entry.name);
      // An image's own folder is never a wrapper.
      const std::string_view own = folders_of(entry.name);
      const std::string_view above = folders_of(own.substr(0, own.size() - 1));
      wrapper = std::string(wrapper ? common_folders(*wrapper, above) : above);
      const bool has_pages = entry.problem.empty() && may_have_pages(entry.name);
      add_pages(shard_.entries, entry,
                has_pages ? several_pages([&] { return archive_.member(entry.place); }) : std::vector<uint64_t>());
    });
    shard_.wrapper = wrapper.value_or("");
    shard_.has_own_labels = !classes_.empty();
  }

 private:
  void take_from_tar(const TarMember& member) {
    Entry entry{.name = member_name(member.name), .place = {.offset = member.offset, .size = member.size}};
    if (member.kind == TarMember::Kind::sparse) entry.problem = "sparse members of tar files are not read";
    if (member.kind == TarMember::Kind::hard_link || member.kind == TarMember::Kind::symbolic_link) {
      const Path from = member.kind == TarMember::Kind::hard_link ? "" : folders_of(entry.name);
      links_[entry.name] = member_name((from / member.target).lexically_normal().string());
      entry.problem = "it is a link to a file outside the archive; pack it with tar -h";
    }
    take(entry);
  }

  void take(const Entry& entry) {
    if (entry.name.size() > kMostNameBytes) refuse("a member's name is past the limit of {} bytes", kMostNameBytes);
    if (is_hidden(entry.name)) return;
    const NameKind kind = kind_of_name(entry.name);
    if (kind == NameKind::image || (kind == NameKind::unknown && begins_like_image(entry))) found_.add(entry);
    if (kind == NameKind::archive) ++shard_.inner_archives;
    if (kind == NameKind::sidecar && extension_of(entry.name) == "cls") {
      if (entry.place.size > kMostNameBytes) refuse("{} is past the limit of {} bytes", entry.name, kMostNameBytes);
      const std::string label =
          naming(entry.name, [&] { return archive_.member(entry.place).text(0, entry.place.size); });
      classes_[entry.name.substr(0, entry.name.rfind('.'))] = trimmed(label);
    }
  }

  bool begins_like_image(const Entry& entry) const {
    const ZipMember& place = entry.place;
    if (!entry.problem.empty() || place.size > kMostImageBytes) return false;
    try {
      const ByteRange bytes =
          archive_.is_zip() ? archive_.member(place) : archive_.file().part(place.offset, place.size);
      return !image_format(bytes.text(0, std::min<uint64_t>(place.size, kImageHeadBytes))).empty();
    } catch (const InputError&) {
      return true;  // It may be one, and reading will name the damage.
    }
  }

  /// WebDataset's key ends at the first dot of the file's name, but many archives have dots inside their keys.
  std::string class_of(std::string name) const {
    for (size_t dot = name.size(); dot != std::string::npos && name[dot] != '/'; dot = name.find_last_of("./")) {
      name.resize(dot);
      if (const auto found = classes_.find(name); found != classes_.end()) return found->second;
    }
    return "";
  }

  /// A target may have any name, so the headers are read again.
  void find_link_targets() {
    for (const auto& link : links_) targets_[link.second] = std::nullopt;
    list_tar(archive_.file(), [&](const TarMember& member) {
      const auto target = targets_.find(member_name(member.name));
      if (target != targets_.end() && member.kind == TarMember::Kind::file) {
        target->second = ZipMember{.offset = member.offset, .size = member.size};
      }
    });
  }

  void follow(Entry& entry, std::string target) const {
    constexpr int kMostHops = 8;
    for (int hop = 0; hop < kMostHops && !entry.problem.empty(); ++hop) {
      if (const auto& place = targets_.at(target)) {
        entry.place = *place;
        entry.problem.clear();
      } else if (links_.contains(target)) {
        target = links_.at(target);
      }
    }
  }

  Shard& shard_;
  ArchiveFile archive_;
  Listing found_;
  std::unordered_map<std::string, std::string> classes_, links_;
  std::map<std::string, std::optional<ZipMember>> targets_;
};

}  // namespace

void list_archive(Shard& shard, const SourceOptions& options) {
  shard.stamp = file_stamp(shard.path, options.fingerprint_content);
  naming(shard.path, [&] { ArchiveLister(shard).list(); });
}

}  // namespace hfm
