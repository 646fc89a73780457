#include <algorithm>
#include <optional>
#include <unordered_map>

#include "hfm/archives/tar.h"
#include "hfm/archives/zip_names.h"
#include "hfm/base/text.h"
#include "hfm/codecs/decoders.h"
#include "hfm/files/input_watch.h"
#include "hfm/files/paths.h"
#include "hfm/files/stamp.h"
#include "hfm/image/read_limits.h"
#include "hfm/parallel/messages.h"
#include "hfm/sources/shard.h"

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

ZipMember place_of(const TarMember& member) {
  const bool sparse = member.kind == TarMember::Kind::sparse;
  return {.offset = member.offset, .size = member.size, .method = sparse ? Entry::kSparse : ZipMember::kStored};
}

std::string link_target(const TarMember& link) {
  const Path from = link.kind == TarMember::Kind::hard_link ? "" : folders_of(member_name(link.name));
  return member_name((from / link.target).lexically_normal().string());
}

/// The members that may be images. As when unpacking, the last of a name replaces the others.
class LatestMembers {
 public:
  void add(const Entry& entry, bool is_image) {
    entries_.add(entry);
    is_image_.push_back(is_image);
    hashes_.push_back(std::hash<std::string>()(entry.name));
  }

  void for_each_image(const std::function<void(Entry&)>& visit) {
    const std::unordered_map<std::string, size_t> last = repeated_names();
    size_t next = 0;
    entries_.for_each([&](Entry& entry) {
      const size_t place = next++;
      const auto repeated = last.find(entry.name);
      if (is_image_[place] && (repeated == last.end() || repeated->second == place)) visit(entry);
    });
  }

 private:
  /// The last place of each. Only names whose hashes repeat are held whole.
  std::unordered_map<std::string, size_t> repeated_names() {
    std::unordered_map<std::string, size_t> last;
    std::ranges::sort(hashes_);
    if (std::ranges::adjacent_find(hashes_) == hashes_.end()) return last;
    size_t place = 0;
    entries_.for_each([&](const Entry& entry) {
      const auto [first, end] = std::equal_range(hashes_.begin(), hashes_.end(), std::hash<std::string>()(entry.name));
      if (end - first > 1) last[entry.name] = place;
      ++place;
    });
    return last;
  }

  Listing entries_;
  std::vector<bool> is_image_;
  std::vector<size_t> hashes_;
};

/// Members come in any order, so labels and links are joined to their images once all have been seen.
class ArchiveLister {
 public:
  explicit ArchiveLister(Shard& shard) : shard_(shard), archive_(shard.path) {}

  void list() {
    const ByteFile& file = archive_.file();
    if (archive_.is_zip()) {
      list_zip(file.part(0, file.stored_size()), [&](std::string_view name, const ZipMember& place) {
        const std::string decoded = place.from_windows ? decoded_windows_name(std::string(name)) : std::string(name);
        if (!decoded.ends_with('/')) take({.name = member_name(decoded), .place = place});
      });
    } else {
      list_tar(file, [&](const TarMember& member) { take_from_tar(member); });
    }
    if (!links_.empty()) find_link_targets();
    std::optional<std::string> wrapper;
    found_.for_each_image([&](Entry& entry) {
      if (links_.contains(entry.name)) follow(entry);
      if (const std::string* label = classes_.empty() ? nullptr : class_of(entry.name)) {
        entry.label = *label;
        shard_.has_own_labels = true;
      }
      // An image's own folder is never a wrapper.
      const std::string_view own = folders_of(entry.name);
      const std::string_view above = folders_of(own.substr(0, own.size() - 1));
      wrapper = std::string(wrapper ? common_folders(*wrapper, above) : above);
      const bool has_pages = entry.problem.empty() && may_have_pages(entry.name);
      add_pages(shard_.entries, entry,
                has_pages ? several_pages([&] { return archive_.member(entry.place); }) : std::vector<uint64_t>());
    });
    shard_.wrapper = wrapper.value_or("");
  }

 private:
  void take_from_tar(const TarMember& member) {
    Entry entry{.name = member_name(member.name), .place = place_of(member)};
    if (!member.target.empty()) {
      links_[entry.name] = link_target(member);
      entry.problem = "it is a link to a file outside the archive; pack it with tar -h";
    } else {
      links_.erase(entry.name);
    }
    take(entry);
  }

  void take(const Entry& entry) {
    if (entry.name.size() > kMostNameBytes) refuse("a member's name is past the limit of {} bytes", kMostNameBytes);
    if (is_hidden(entry.name)) return;
    const NameKind kind = kind_of_name(entry.name);
    if (kind == NameKind::image) found_.add(entry, true);
    if (kind == NameKind::unknown) found_.add(entry, begins_like_image(entry));
    if (kind == NameKind::archive) ++shard_.inner_archives;
    if (kind == NameKind::sidecar && extension_of(entry.name) == "cls") take_class(entry);
  }

  /// It may be anything, such as a LaTeX class, so a fault counts only once an image claims it.
  void take_class(const Entry& entry) {
    const std::string key = entry.name.substr(0, entry.name.rfind('.'));
    std::string& label = classes_[key];
    class_faults_.erase(key);
    try {
      if (entry.place.size > kMostNameBytes) refuse("{} is past the limit of {} bytes", entry.name, kMostNameBytes);
      label = trimmed(naming(entry.name, [&] { return archive_.member(entry.place).text(0, entry.place.size); }));
    } catch (const InputError& error) {
      class_faults_[key] = error.what();
    }
  }

  bool begins_like_image(const Entry& entry) const {
    const ZipMember& place = entry.place;
    if (!entry.problem.empty() || place.size > kMostImageBytes) return false;
    try {
      const ByteRange bytes = archive_.is_zip() || place.method == Entry::kSparse
                                  ? archive_.member(place)
                                  : archive_.file().part(place.offset, place.size);
      return !image_format(bytes.text(0, std::min<uint64_t>(place.size, kImageHeadBytes))).empty();
    } catch (const InputError&) {
      return true;  // It may be one, and reading will name the damage.
    }
  }

  /// WebDataset's key ends at the first dot of the file's name, but many archives have dots inside their keys.
  const std::string* class_of(std::string name) const {
    for (size_t dot = name.size(); dot != std::string::npos && name[dot] != '/'; dot = name.find_last_of("./")) {
      name.resize(dot);
      if (const auto fault = class_faults_.find(name); fault != class_faults_.end()) throw InputError(fault->second);
      if (const auto found = classes_.find(name); found != classes_.end()) return &found->second;
    }
    return nullptr;
  }

  /// A target may have any name, so the headers are read again. A hard link keeps what its target held at the time.
  void find_link_targets() {
    for (const auto& [link, target] : links_) targets_.insert({{link, std::nullopt}, {target, std::nullopt}});
    list_tar(archive_.file(), [&](const TarMember& member) {
      const auto named = targets_.find(member_name(member.name));
      if (named == targets_.end()) return;
      std::optional<ZipMember> place;
      if (member.target.empty()) place = place_of(member);
      if (member.kind == TarMember::Kind::hard_link) {
        if (const auto target = targets_.find(link_target(member)); target != targets_.end()) place = target->second;
      }
      named->second = place;
    });
  }

  void follow(Entry& entry) const {
    constexpr int kMostHops = 8;
    std::string target = entry.name;
    for (int hop = 0; hop <= kMostHops && !entry.problem.empty(); ++hop) {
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
  LatestMembers found_;
  std::unordered_map<std::string, std::string> classes_, class_faults_, links_;
  std::unordered_map<std::string, std::optional<ZipMember>> targets_;
};

}  // namespace

void list_archive(Shard& shard, const SourceOptions& options) {
  shard.stamp = file_stamp(shard.path, options.fingerprint_content);
  InputWatch* watch = options.fingerprint_content ? InputWatch::current() : nullptr;
  const uint64_t version = file_version(shard.path);
  if (const auto known = watch != nullptr ? watch->known_listing(version) : std::nullopt) {
    auto listed = from_message<Shard>(*known);
    listed.path = shard.path;
    listed.id_prefix = shard.id_prefix;
    listed.stamp = shard.stamp;
    shard = std::move(listed);
    return;
  }
  naming(shard.path, [&] { ArchiveLister(shard).list(); });
  if (watch != nullptr) watch->add_listing(version, to_message(shard));
}

}  // namespace hfm
