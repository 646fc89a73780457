#include "hfm/files/array_file.h"

#include <algorithm>
#include <map>
#include <memory>

#include "hfm/arrays/zip.h"
#include "hfm/files/byte_file.h"
#include "hfm/files/paths.h"

namespace hfm {
namespace {

/// The array that begins at `start` of the file, and has at `most` so many bytes.
ArrayReader array_at(const std::string& name, const std::shared_ptr<const ByteFile>& file, uint64_t start = 0,
                     uint64_t most = UINT64_MAX) {
  std::string head(ArrayLayout::kHeadBytes, '\0');
  head.resize(file->read_some(start, head.data(), head.size()));
  ArrayLayout layout = naming(name, [&] { return ArrayLayout::parse(head); });
  const uint64_t size = layout.offset + layout.rows() * layout.row_bytes();
  if (size > most || !file->may_hold(start + size)) {
    refuse("{}: the file is cut short: its header promises {} bytes", name, size);
  }
  const auto fetch = [file, start, size](uint64_t offset, void* out, size_t count) {
    file->read(start + offset, out, count);
    char beyond = 0;  // A checksum is tested only on reading past the end.
    if (file->compressed() && offset + count == size) file->read_some(size, &beyond, 1);
  };
  return {name, std::move(layout), {size, fetch}};
}

class NpzFile {
 public:
  explicit NpzFile(const Path& path) : file_(path) {
    list_zip(file_.bytes(), [&](std::string_view name, const ZipMember& member) {
      if (name.ends_with(".npy")) members_[std::string(name.substr(0, name.size() - 4))] = member;
    });
    if (members_.empty()) refuse("holds no arrays");
  }

  ArrayReader open(const std::string& name) const {
    const auto found = members_.find(name);
    if (found == members_.end()) refuse("has no array '{}'; it has {:.300}", name, names());
    const ZipMember& member = found->second;
    const Path& path = file_.path();
    const std::string full_name = path.string() + ":" + name;
    const uint64_t start = zip_member_start(file_.bytes(), member);
    if (member.method == ZipMember::kStored)
      return array_at(full_name, std::make_shared<ByteFile>(path), start, member.size);
    return array_at(full_name, std::make_shared<ByteFile>(path, start, member.checksum), 0, member.size);
  }

  /// Labels have one value in each row, and images and vectors have more.
  ArrayReader open_only_one_for(ArrayUse use) const {
    std::vector<ArrayReader> fitting;
    for (auto member = members_.begin(); member != members_.end() && fitting.size() < 2; ++member) {
      try {
        ArrayReader array = open(member->first);
        const bool fits = !array.shape().empty() && (array.row_values() == 1) == (use == ArrayUse::labels);
        if (fits || members_.size() == 1) fitting.push_back(std::move(array));
      } catch (const InputError&) {
        fitting.clear();  // It might have been the one. Once it is named, the cause is told.
        break;
      }
    }
    if (fitting.size() == 1) return fitting[0];
    refuse("holds the arrays {:.300}; name one, as in {}:{}", names(), file_.path().string(), members_.begin()->first);
  }

 private:
  std::string names() const {
    std::vector<std::string> all;
    for (const auto& [name, member] : members_) all.push_back(name);
    return joined(all, ", ");
  }

  InputFile file_;
  std::map<std::string, ZipMember> members_;
};

}  // namespace

bool is_array_file(const Path& path) {
  const std::string file = without_member(path);
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) &&
         (extension_of(file) == "npz" || looks_like_array(ByteFile(file).head(8)));
}

ArrayReader open_array(const Path& path, ArrayUse use) {
  const std::string file = without_member(path);
  const auto bytes = std::make_shared<const ByteFile>(file);
  if (bytes->compressed() || !looks_like_zip(bytes->head(4))) return array_at(file, bytes);
  return naming(file, [&] {
    const NpzFile npz(file);
    return file == path.native() ? npz.open_only_one_for(use) : npz.open(path.native().substr(file.size() + 1));
  });
}

}  // namespace hfm
