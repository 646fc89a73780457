#include "hfm/sources/vector_files.h"
#include "hfm/base/digest.h"

#include <optional>

#include "hfm/data/vector_source.h"
#include "hfm/files/array_file.h"
#include "hfm/files/stamp.h"
#include "hfm/sources/feature_folder.h"
#include "hfm/tables/csv.h"
#include "hfm/tables/label_files.h"
#include "hfm/tables/path_list.h"
#include "hfm/tables/table.h"

namespace hfm {
namespace {

bool is_number_table(const Path& path, const SourceOptions& options) {
  const std::string ending = lower_case((path.extension() == ".gz" ? path.stem() : path).extension().string());
  if (ending != ".csv" && ending != ".tsv" && ending != ".txt" && ending != ".tab" && ending != ".data") return false;
  return std::filesystem::is_regular_file(path) && !find_path_column(CsvReader(path), options.path_column);
}

void refuse_patterns(const Path& path, const SourceOptions& options) {
  if (options.label_pattern.empty() && options.group_pattern.empty()) return;
  refuse("{}: has no paths for a pattern to match; give `labels` FILE", path.string());
}

SharedSource open_extracted(const Context& context, const Path& path, const SourceOptions& options) {
  const FeatureFolder folder = FeatureFolder::open(path);
  FeatureFolder::Index index = folder.index();
  if (!options.labels.empty()) {
    // Features from an array take their labels in order, as the array does.
    index.labels = read_labels(
        context, options.labels, folder.rows(), path.string(), options.label_column,
        counts_rows(index.ids) ? IdOf() : [&](size_t row) { return index.ids[row]; });
  }
  Digest stamp = Digest().add(folder.fingerprint());
  for (const FeatureFolder::File& file : folder.files)
    stamp.add(file_stamp(path / file.name, options.fingerprint_content));
  return array_vectors(folder.array(),
                       {.labels = std::move(index.labels), .ids = std::move(index.ids), .stamp = stamp.hex()},
                       {.shape = folder.shape,
                        .element = element_of(folder.encoding),
                        .origin = fmt::format("{} {}", folder.model, folder.layer)});
}

}  // namespace

RowFacts row_facts(const Context& context, const Path& path, const ArrayReader& array, const SourceOptions& options) {
  refuse_patterns(path, options);
  RowFacts rows{.max_unreadable = options.max_unreadable};
  context.group.on_root([&] { rows.stamp = std::to_string(file_stamp(path, options.fingerprint_content)); });
  context.group.broadcast(rows.stamp);
  if (options.labels.empty()) return rows;
  context.group.together(
      [&] { rows.labels = read_labels(context, options.labels, array.rows(), array.name(), options.label_column); });
  return rows;
}

SharedSource open_vector_file(const Context& context, const Path& path, const SourceOptions& options) {
  if (is_number_table(path, options)) {
    refuse_patterns(path, options);
    const TableOptions table{options.label_column, options.ignored_columns, options.labels, options.expected};
    return table_vectors(path.string(), read_table(context, path, table));
  }
  if (!options.ignored_columns.empty()) refuse("`ignore_column` is for tables of numbers");
  if (path.empty() || !FeatureFolder::is_at(path)) return nullptr;
  refuse_patterns(path, options);
  return open_extracted(context, path, options);
}

ArrayReader open_array_everywhere(const Context& context, const Path& path) {
  std::optional<ArrayReader> array;
  context.group.together([&] { array = open_array(path); });
  return *array;
}

}  // namespace hfm
