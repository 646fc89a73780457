#include "hfm/annotations/file_tree.h"

#include <algorithm>
#include <memory>

#include "hfm/archives/tar.h"
#include "hfm/archives/zip_names.h"
#include "hfm/arrays/zip.h"
#include "hfm/data/file_names.h"
#include "hfm/files/encodings.h"
#include "hfm/files/paths.h"

namespace hfm {
namespace {

constexpr uint64_t kLargestBoxFile = uint64_t{2} << 30;
constexpr uint64_t kLargestKeptMember = 1 << 18;

void check_box_file_size(const std::string& name, uint64_t size) {
  if (size > kLargestBoxFile) refuse("{}: is past the limit of {} for annotations", name, size_text(kLargestBoxFile));
}

void add_files_on_disk(const Path& folder, bool with_subfolders, std::set<Path>& visited, std::vector<Path>& files) {
  std::error_code ignored;
  if (!visited.insert(canonical(folder, ignored)).second) return;
  for (const auto& child : std::filesystem::directory_iterator(folder, ignored)) {
    if (is_hidden(child.path().filename().string())) continue;
    if (child.is_regular_file(ignored)) files.push_back(child.path());
    if (with_subfolders && child.is_directory(ignored)) add_files_on_disk(child.path(), true, visited, files);
  }
}

}  // namespace

Path plain_path(const Path& path) {
  return (absolute(path.empty() ? "." : path) / "").lexically_normal().parent_path();
}

std::string path_inside(const Path& folder, const Path& path) {
  const std::string start = folder / "";
  return path.native().starts_with(start) ? path.native().substr(start.size()) : "";
}

std::vector<std::string_view> trimmed_lines(std::string_view text) {
  std::vector<std::string_view> lines = split_at(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
  for (std::string_view& line : lines) line = trimmed(line);
  return lines;
}

std::optional<Path> FileTree::archive_of(const Path& path) {
  std::error_code ignored;
  for (Path above = path; above.has_relative_path(); above = above.parent_path()) {
    if (kind_of_name(above.native()) == NameKind::archive && is_regular_file(above, ignored)) return above;
  }
  return std::nullopt;
}

const FileTree::Members& FileTree::members(const Path& archive) {
  if (archives_.contains(archive)) return archives_[archive];
  Members found;
  const auto add = [&](const std::string& name, uint64_t size, std::function<std::string()> read) {
    const Path inside = ("/" / Path(name)).lexically_normal().relative_path();
    if (!inside.has_filename() || is_hidden(inside.native())) return;
    found[archive / inside] = [name, size, read = std::move(read)] {
      check_box_file_size(name, size);
      return read();
    };
  };
  const auto file = std::make_shared<ByteFile>(archive);
  naming(archive, [&] {
    if (looks_like_zip(file->head(4))) {
      return list_zip(file->part(0, file->stored_size()), [&](std::string_view name, const ZipMember& place) {
        add(place.from_windows ? decoded_windows_name(std::string(name)) : std::string(name), place.size,
            [file, place] { return read_zip_member(file->part(0, file->stored_size()), place); });
      });
    }
    list_tar(*file, [&](const TarMember& member) {
      if (member.kind != TarMember::Kind::file) return;
      const auto read = [file, member] { return file->part(member.offset, member.size).text(0, member.size); };
      // Going back in a gzip file is slow, so small texts are kept as they pass.
      if (file->compressed() && member.size <= kLargestKeptMember && kind_of_name(member.name) == NameKind::sidecar) {
        return add(member.name, member.size, [bytes = read()] { return bytes; });
      }
      add(member.name, member.size, read);
    });
  });
  return archives_[archive] = std::move(found);
}

bool FileTree::is_file(const Path& path) {
  std::error_code ignored;
  const auto archive = archive_of(path);
  return archive ? members(*archive).contains(path) : exists(path, ignored) && !is_directory(path, ignored);
}

bool FileTree::is_folder(const Path& path) {
  std::error_code ignored;
  const auto archive = archive_of(path);
  if (!archive) return is_directory(path, ignored);
  const auto next = members(*archive).lower_bound(path / "");
  return next != members(*archive).end() && !path_inside(path, next->first).empty();
}

std::vector<Path> FileTree::files_in(const Path& folder, bool with_subfolders) {
  std::vector<Path> files;
  if (const auto archive = archive_of(folder)) {
    for (const auto& [name, read] : members(*archive)) {
      const std::string inside = path_inside(folder, name);
      if (!inside.empty() && (with_subfolders || inside.find('/') == std::string::npos)) files.emplace_back(name);
    }
  } else {
    std::set<Path> visited;
    add_files_on_disk(folder, with_subfolders, visited, files);
  }
  std::ranges::sort(files, natural_less, [](const Path& path) { return std::string_view(path.native()); });
  return files;
}

std::string FileTree::text(const Path& path) {
  const auto archive = archive_of(path);
  if (archive && !is_file(path)) refuse("{}: no such file", path.string());
  std::string bytes = archive ? naming(path, members(*archive).at(path)) : read_file(path, kLargestBoxFile);
  read_.insert(archive.value_or(path));
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    auto decoded = to_utf8("UTF-16", std::move(bytes));
    if (!decoded) refuse("{}: damaged UTF-16 text; save it as UTF-8", path.string());
    return *std::move(decoded);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

}  // namespace hfm
