#include "hfm/sources/open_source.h"

#include "hfm/files/array_file.h"
#include "hfm/files/paths.h"
#include "hfm/files/stamp.h"
#include "hfm/sources/file_source.h"
#include "hfm/tables/label_files.h"

namespace hfm {
namespace {

SharedSource open_array_images(const Context& context, const Path& path, const SourceOptions& options) {
  RowFacts rows{.max_unreadable = options.max_unreadable};
  context.group.on_root([&] { rows.stamp = std::to_string(file_stamp(path, options.fingerprint_content)); });
  context.group.broadcast(rows.stamp);
  SharedSource source;
  context.group.together([&] {
    const ArrayReader array = open_array(path);
    if (!options.label_pattern.empty() || !options.group_pattern.empty()) {
      refuse("{}: an array has no paths for a pattern to match; give `labels` FILE", array.name());
    }
    if (!options.labels.empty()) {
      rows.labels = read_labels(context, options.labels, array.rows(), array.name(), options.label_column);
    }
    source = array_images(array, std::move(rows));
  });
  return source;
}

}  // namespace

SharedSource open_source(const Context& context, const SourceOptions& options) {
  std::vector<std::string> paths;
  std::string array;
  context.group.on_root([&] {
    paths = expand_paths(options.paths);
    if (paths.size() == 1 && is_array_file(paths[0])) array = paths[0];
  });
  context.group.broadcast(array);
  return array.empty() ? open_file_source(context, paths, options) : open_array_images(context, array, options);
}

SharedSource choose_clutter(const Context& context, const std::string& value, ViewSettings& settings) {
  if (value.empty()) return nullptr;
  settings.clutter = value == "none"        ? ClutterKind::none
                     : value == "synthetic" ? ClutterKind::synthetic
                                            : ClutterKind::photographs;
  return settings.clutter == ClutterKind::photographs ? open_source(context, {.paths = {value}}) : nullptr;
}

}  // namespace hfm
