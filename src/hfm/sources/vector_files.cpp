#include "hfm/sources/vector_files.h"

#include <algorithm>
#include <optional>

#include "hfm/base/digest.h"
#include "hfm/data/vector_source.h"
#include "hfm/files/array_file.h"
#include "hfm/files/paths.h"
#include "hfm/files/stamp.h"
#include "hfm/sources/feature_folder.h"
#include "hfm/sources/id_pattern.h"
#include "hfm/sources/used_options.h"
#include "hfm/tables/columns.h"
#include "hfm/tables/label_files.h"
#include "hfm/tables/path_list.h"
#include "hfm/tables/table.h"

namespace hfm {
namespace {

bool is_number_table(const Path& path, const SourceOptions& options) {
  const std::string ending = unpacked_extension_of(path.native());
  if (ending != "csv" && ending != "tsv" && ending != "txt" && ending != "tab" && ending != "data") return false;
  if (!std::filesystem::is_regular_file(path)) return false;
  if (!options.ignored_columns.empty() || (options.expected && options.expected->shape.cells() > 0)) return true;
  // Beside a file of labels, the column of paths may be that file's.
  const bool names_paths = !options.path_column.empty() && options.labels.empty();
  return options.root.empty() && !names_paths && !is_path_list(path);
}

void apply_pattern(const Context& context, const IdPattern& pattern, const ItemsToLabel& items,
                   std::vector<std::string>& values) {
  if (!pattern) return;
  if (!items.id_of) refuse("{}: has no names for a pattern to match; give a table with `labels`", items.source);
  values.resize(items.count);
  for (size_t item = 0; item < items.count; ++item) pattern.apply(items.id(item), values[item]);
  pattern.report(context, size_t(std::ranges::count(values, "")), items.count, items.source, items.id(0));
}

/// Replaces the labels and groups of rows by those that the options give.
void apply_label_options(const Context& context, const ItemsToLabel& items, const SourceOptions& options,
                         std::vector<std::string>& labels, std::vector<std::string>& groups) {
  if (!options.labels.empty()) {
    ItemLabels read = read_labels(context, options.labels, items, {options.path_column, options.label_column});
    labels = std::move(read.labels);
    if (!read.groups.empty()) groups = std::move(read.groups);
  } else {
    apply_pattern(context, IdPattern("label", options.label_pattern), items, labels);
  }
  apply_pattern(context, IdPattern("group", options.group_pattern), items, groups);
}

IdOf id_from(const std::vector<std::string>& ids, bool are_names) {
  return are_names ? IdOf([&ids](size_t row) { return ids[row]; }) : IdOf();
}

SharedSource open_table(const Context& context, const Path& path, const SourceOptions& options) {
  const bool takes_labels = options.labels.empty() && options.label_pattern.empty();
  check_options_are_used(context, path, options, {.label_column = takes_labels});
  const std::string label_column = takes_labels ? options.label_column : "";
  NumberTable table =
      read_table(context, path, {label_column, options.ignored_columns, takes_labels, options.expected});
  apply_label_options(context, {path, table.rows(), id_from(table.ids, table.ids_are_names)}, options, table.labels,
                      table.groups);
  return table_vectors(path.string(), std::move(table));
}

SharedSource open_extracted(const Context& context, const Path& path, const SourceOptions& options) {
  check_options_are_used(context, path, options, {});
  const FeatureFolder folder = FeatureFolder::open(path);
  FeatureFolder::Index index = folder.index();
  RowFacts rows{.labels = std::move(index.labels), .groups = std::move(index.groups), .ids = std::move(index.ids)};
  if (options.labels.empty() && options.label_pattern.empty()) {
    context.describe_input("labels", fmt::format("The labels are from {}.", (path / FeatureFolder::kIndex).string()));
    rows.labels_are_folders =
        std::ranges::equal(rows.ids, rows.labels, [](const std::string& id, const std::string& label) {
          return label.empty() || ("/" + id).find("/" + label + "/") != std::string::npos;
        });
  }
  Digest stamp = Digest().add(folder.fingerprint());
  for (const FeatureFolder::File& file : folder.files)
    stamp.add(file_stamp(path / file.name, options.fingerprint_content));
  rows.stamp = stamp.hex();
  // Features from an array take their labels in order, as the array does.
  apply_label_options(context, {path, folder.rows(), id_from(rows.ids, !counts_rows(rows.ids))}, options, rows.labels,
                      rows.groups);
  return array_vectors(folder.array(), std::move(rows),
                       {.shape = folder.shape,
                        .element = element_of(folder.encoding),
                        .origin = fmt::format("{} {}", folder.model, folder.layer)});
}

}  // namespace

RowFacts row_facts(const Context& context, const Path& path, const ArrayReader& array, const SourceOptions& options) {
  check_options_are_used(context, path, options, {});
  RowFacts rows{.max_unreadable = options.max_unreadable};
  context.group.on_root([&] {
    rows.stamp = std::to_string(file_stamp(without_member(path), options.fingerprint_content));
    rows.stamp += array.name().substr(without_member(array.name()).size());
  });
  context.group.broadcast(rows.stamp);
  context.group.together([&] {
    apply_label_options(context, {array.name(), array.rows()}, options, rows.labels, rows.groups);
  });
  return rows;
}

SharedSource open_vector_file(const Context& context, const Path& path, const SourceOptions& options) {
  if (is_number_table(path, options)) return open_table(context, path, options);
  if (!options.ignored_columns.empty()) refuse("`ignore_column` is for tables of numbers");
  return !path.empty() && FeatureFolder::is_at(path) ? open_extracted(context, path, options) : nullptr;
}

ArrayReader open_array_everywhere(const Context& context, const Path& path) {
  std::optional<ArrayReader> array;
  context.group.together([&] { array = open_array(path); });
  return *array;
}

}  // namespace hfm
