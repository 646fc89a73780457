#include "hfm/sources/open_source.h"

#include "hfm/data/source_summary.h"
#include "hfm/data/vector_source.h"
#include "hfm/files/array_file.h"
#include "hfm/files/paths.h"
#include "hfm/sources/file_source.h"
#include "hfm/sources/vector_files.h"

namespace hfm {
namespace {

SharedSource open_any_source(const Context& context, const SourceOptions& options) {
  std::vector<std::string> paths;
  context.group.on_root([&] { paths = expand_paths(options.paths); });
  std::string single = paths.size() == 1 ? paths[0] : "";
  context.group.broadcast(single);
  SharedSource source;
  bool is_array = false;
  context.group.together([&] {
    source = open_vector_file(context, single, options);
    is_array = is_array_file(single);
  });
  if (source) return source;
  if (!is_array) return open_file_source(context, paths, options);
  const ArrayReader array = open_array_everywhere(context, single);
  RowFacts rows = row_facts(context, single, array, options);
  context.group.together([&] {
    source = (options.expected ? array_vectors(array, std::move(rows)) : array_source(array, std::move(rows)));
  });
  return source;
}

}  // namespace

SharedSource open_source(const Context& context, const SourceOptions& options) {
  if (!options.labels.empty() && !options.label_pattern.empty() && !options.shares_options) {
    refuse("`labels` and `label_pattern` both give the labels; choose one");
  }
  SharedSource source = open_any_source(context, options);
  describe_source(context, *source, options.uses_labels);
  return source;
}

SharedSource choose_clutter(const Context& context, const std::string& value, ViewSettings& settings) {
  if (value.empty()) return nullptr;
  settings.clutter = value == "none"        ? ClutterKind::none
                     : value == "synthetic" ? ClutterKind::synthetic
                                            : ClutterKind::photographs;
  return settings.clutter == ClutterKind::photographs ? open_source(context, {.paths = {value}, .uses_labels = false})
                                                      : nullptr;
}

}  // namespace hfm
