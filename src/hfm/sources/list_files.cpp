#include <algorithm>
#include <optional>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/codecs/decoders.h"
#include "hfm/data/name_matcher.h"
#include "hfm/files/array_file.h"
#include "hfm/files/output_record.h"
#include "hfm/files/paths.h"
#include "hfm/files/stamp.h"
#include "hfm/image/read_limits.h"
#include "hfm/parallel/threads.h"
#include "hfm/sources/shard.h"
#include "hfm/tables/path_list.h"

namespace hfm {
namespace {

namespace fs = std::filesystem;

bool file_begins_like_image(const Path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return false;
  try {
    const InputFile file(path);
    std::string head(std::min<uint64_t>(file.size(), kImageHeadBytes), '\0');
    file.read(0, head.data(), head.size());
    return !image_format(head).empty();
  } catch (const InputError&) {
    return true;  // It may be one, and reading will name the cause.
  }
}

bool is_image_file(const Path& path) {
  const NameKind kind = kind_of_name(path.native());
  return kind == NameKind::image || (kind == NameKind::unknown && file_begins_like_image(path));
}

/// Fills a shard with the files in `named`. The threads ask for their times and pages, which is slow on a network.
void add_files(Shard& shard, const Listing& named, const SourceOptions& options) {
  constexpr size_t kBatch = 4096;
  Digest digest;
  for (size_t first = 0; first < named.size(); first += kBatch) {
    const size_t count = std::min(kBatch, named.size() - first);
    std::vector<Entry> entries(count);
    std::vector<uint64_t> stamps(count);
    std::vector<std::vector<uint64_t>> pages(count);
    parallel_for(count, [&](size_t i) {
      entries[i] = named[first + i];
      const Path path = file_of(shard, entries[i].name);
      stamps[i] = file_stamp(path, options.fingerprint_content);
      if (!may_have_pages(entries[i].name)) return;
      std::optional<ByteFile> file;
      pages[i] = several_pages([&] { return file.emplace(path).part(0, file->stored_size()); });
    });
    for (size_t i = 0; i < count; ++i) add_pages(shard.entries, std::move(entries[i]), pages[i]);
    digest.add(stamps.data(), count * sizeof(uint64_t));
  }
  shard.stamp = digest.low();
}

/// Leaves out the pictures that hfm itself drew in a folder, which must not become scenes or a class of the next run.
void drop_own_pictures(const Path& folder, std::vector<std::pair<std::string, bool>>& children) {
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(children, [&](const auto& child) { return child.first == name; });
  };
  std::optional<OutputRecord> record;
  if (has(OutputRecord::kNameInFolder)) record = OutputRecord::read(folder / OutputRecord::kNameInFolder);
  // What 0.2.0 left in a folder has no record of its names.
  if (!record && has("plan.json") && has("cells")) record = OutputRecord{.names = {"pictures/"}};
  if (!record) return;
  if (record->names.empty()) {
    record->names = {"*.hfm-finds.png", "input.png",         "responses.png",
                     "finds.png",       "layer*-planes.png", "layer*-profiles*.png"};
  }
  std::erase_if(children, [&](const auto& child) { return record->covers(child.first, child.second); });
}

/// Walks a tree in natural order, following links but not in circles.
struct FolderWalk {
  Path root;
  std::string own_label;  ///< For images that lie directly in the root.
  Listing images;
  std::vector<std::string> archives;
  std::vector<Path> above;

  void walk(const std::string& inside) {
    const Path folder = inside.empty() ? root : root / inside;
    std::error_code error;
    const Path real = fs::canonical(folder, error);
    const auto holds = [&](const Path& lower) { return std::ranges::mismatch(real, lower).in1 == real.end(); };
    if (!error && std::ranges::any_of(above, holds)) return;
    std::vector<std::pair<std::string, bool>> children;
    for (fs::directory_iterator child(folder, error); !error && child != fs::directory_iterator();
         child.increment(error)) {
      std::error_code ignored;  // A broken link is an unreadable file.
      std::string name = child->path().filename();
      if (!is_hidden(name)) children.emplace_back(std::move(name), child->is_directory(ignored));
    }
    if (error) refuse("{}: {}", folder.string(), error.message());
    drop_own_pictures(folder, children);
    std::ranges::sort(children, natural_less, [](const auto& child) { return std::string_view(child.first); });
    above.push_back(real);
    for (const auto& [name, is_folder] : children) {
      const NameKind kind = kind_of_name(name);
      if (is_folder) {
        walk(inside + name + "/");
      } else if (kind == NameKind::archive) {
        archives.push_back(folder / name);
      } else if (kind == NameKind::image || is_image_file(folder / name)) {
        images.add({.name = inside + name, .label = inside.empty() ? own_label : std::string(top_folder(inside))});
      }
    }
    above.pop_back();
  }
};

std::string full_path(const std::string& path) {
  std::string full = (fs::absolute(path) / "").lexically_normal();
  full.pop_back();
  return full;
}

/// A folder that holds archives and no images stands for its archives.
void plan_folder(const std::string& path, bool one_of_several, const SourceOptions& options,
                 std::vector<Shard>& shards) {
  FolderWalk tree{.root = path, .own_label = one_of_several ? Path(full_path(path)).filename() : ""};
  tree.walk("");
  if (tree.images.size() == 0) {
    for (std::string& archive : tree.archives) shards.push_back({.path = std::move(archive), .is_archive = true});
    return;
  }
  shards.push_back({.path = path, .inner_archives = tree.archives.size()});
  add_files(shards.back(), tree.images, options);
}

/// Whether most of a sample of a list's files are where it says.
bool names_files_as_they_are(const Shard& shard, const Listing& named) {
  const size_t sample = std::min<size_t>(named.size(), 20);
  size_t found = 0;
  std::error_code ignored;
  for (size_t i = 0; i < sample; ++i) {
    found += size_t{fs::is_regular_file(file_of(shard, named[i * named.size() / sample].name), ignored)};
  }
  return 2 * found >= sample;
}

/// Gives each name the file below `root` that it stands for. One that fits none stays, and will be unreadable.
Listing matched_to_files(const Context& context, const Listing& named, const std::string& root) {
  FolderWalk tree{.root = root};
  tree.walk("");
  std::vector<std::string> names;
  named.for_each([&](Entry& entry) { names.push_back(std::move(entry.name)); });
  const NameJoin join = NameMatcher(
                            tree.images.size(), [&](size_t file) { return tree.images[file].name; }, root)
                            .join(names);
  if (!join.conflict.empty()) refuse("{}; name the right folder with `root`", join.conflict);
  if (join.items_named == 0) refuse("names no image in {}; its first name is '{}'", root, names[0]);
  context.describe_input("source", fmt::format("The list's names are matched to the files in {}{}.", root,
                                               join.loosest.empty() ? "" : " (" + join.loosest + ")"));
  Listing matched;
  named.for_each([&](Entry& entry) {
    if (const size_t file = join.item_of_name[matched.size()]; file != kNoItem) entry.name = tree.images[file].name;
    matched.add(entry);
  });
  return matched;
}

Shard list_from_table(const Context& context, const Path& path, const SourceOptions& options) {
  if (!options.root.empty() && !fs::is_directory(options.root)) refuse("`root` {}: no such folder", options.root);
  const bool takes_labels = options.labels.empty() && options.label_pattern.empty();
  Shard shard{.path = options.root.empty() ? path.parent_path().string() : options.root, .is_list = true};
  Listing named;
  shard.has_own_labels =
      read_path_list(context, path, {{options.path_column, takes_labels ? options.label_column : ""}, takes_labels},
                     [&](ListedPath row) {
                       named.add({std::move(row.path), std::move(row.label), std::move(row.group)});
                     });
  if (!names_files_as_they_are(shard, named)) {
    if (options.root.empty())
      context.note(fmt::format("{}: most of its files are not there; name their folder with `root`", path.string()));
    if (!options.root.empty()) named = naming(path, [&] { return matched_to_files(context, named, options.root); });
  }
  add_files(shard, named, options);
  return shard;
}

/// The folders with which all the full paths begin.
std::string common_parent(const std::vector<std::string>& paths) {
  std::string common = paths.empty() ? "" : full_path(paths[0]);
  for (const std::string& path : paths) common = std::string(common_folders(common, full_path(path)));
  return common;
}

/// With several folders or archives, each id begins with as much of the path as tells them apart.
void set_id_prefixes(std::vector<Shard>& shards) {
  std::vector<std::string> paths;
  for (const Shard& shard : shards) {
    if (!shard.path.empty()) paths.push_back(shard.path);
  }
  const std::string common = common_parent(paths);
  for (Shard& shard : shards) {
    if (shards.size() > 1 && !shard.path.empty()) shard.id_prefix = full_path(shard.path).substr(common.size()) + "/";
  }
}

enum class PathKind { folder, image, archive, other };

PathKind kind_of_path(const std::string& path) {
  if (fs::is_directory(path)) return PathKind::folder;
  const NameKind kind = kind_of_name(path);
  const bool packed_tar = lower_case(Path(path).filename().string()).find(".tar.") != std::string::npos;
  if (is_image_file(path)) return PathKind::image;
  if (kind == NameKind::archive || (kind == NameKind::unknown && packed_tar)) return PathKind::archive;
  const std::string extension = extension_of(path);
  if (extension == "7z" || extension == "rar") return PathKind::archive;
  return kind == NameKind::unknown && ArchiveFile::looks_like_one(ByteFile(path)) ? PathKind::archive : PathKind::other;
}

}  // namespace

Shard list_of_files(const std::vector<std::string>& paths, const SourceOptions& options) {
  Shard shard{.is_list = true, .has_own_labels = true};
  Listing named;
  for (const std::string& path : paths) named.add({.name = path});
  add_files(shard, named, options);
  return shard;
}

std::vector<Shard> plan_shards(const Context& context, const std::vector<std::string>& paths,
                               const SourceOptions& options) {
  std::vector<PathKind> kinds(paths.size());
  parallel_for(paths.size(), [&](size_t i) { kinds[i] = kind_of_path(paths[i]); });
  std::vector<Shard> shards;
  if (kinds == std::vector{PathKind::other}) {
    shards.push_back(list_from_table(context, paths[0], options));
    return shards;
  }
  std::vector<std::string> images;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (kinds[i] == PathKind::image) images.push_back(paths[i]);
  }
  const size_t parent_size = common_parent(images).size();
  Listing run;
  for (size_t i = 0; i < paths.size(); ++i) {
    const std::string& path = paths[i];
    if (kinds[i] == PathKind::folder) plan_folder(path, paths.size() > 1, options, shards);
    if (kinds[i] == PathKind::archive) shards.push_back({.path = path, .is_archive = true});
    if (kinds[i] == PathKind::other) {
      if (is_array_file(path)) refuse("{}: an array must be the only source; give its labels with `labels`", path);
      context.note(fmt::format("passing over {}, which is no image, folder or archive", printable(path)));
    }
    if (kinds[i] == PathKind::image) {
      run.add({.name = path, .label = std::string(top_folder(full_path(path).substr(parent_size)))});
      const bool ends_run = i + 1 == paths.size() || kinds[i + 1] != PathKind::image;
      if (ends_run) add_files(shards.emplace_back(), std::exchange(run, {}), options);
    }
  }
  set_id_prefixes(shards);
  return shards;
}

}  // namespace hfm
