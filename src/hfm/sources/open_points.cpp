#include <algorithm>
#include <optional>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/files/array_file.h"
#include "hfm/files/stamp.h"
#include "hfm/sources/feature_folder.h"
#include "hfm/sources/open_points.h"
#include "hfm/tables/csv.h"
#include "hfm/tables/label_files.h"
#include "hfm/tables/path_list.h"
#include "hfm/tables/table.h"

namespace hfm {
namespace {

/// Points whose rows lie in files, one after the other.
class FilePoints : public Points {
 public:
  std::string name() const override { return name_; }
  size_t size() const override { return labels_.size(); }
  std::string id(size_t index) const override { return ids_.empty() ? Points::id(index) : ids_[index]; }
  std::string label(size_t index) const override { return labels_[index]; }

  std::string fingerprint() const override {
    Digest digest;
    digest.add(stamp_);
    for (size_t index = 0; index < size(); ++index) digest.add(id(index)).add(labels_[index]);
    return digest.hex();
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, uint8_t* out) const override {
    const size_t row_bytes = dimensions() * element_bytes(element());
    for (size_t first = 0, end = 1; first < indices.size(); first = end++) {
      while (end < indices.size() && indices[end] == indices[end - 1] + 1) ++end;
      read_range({indices[first], indices[end - 1] + 1}, out + first * row_bytes);
    }
    return {};
  }

 protected:
  virtual void read_range(Range rows, uint8_t* out) const = 0;

  std::string name_, stamp_;
  std::vector<std::string> ids_, labels_;
};

class ArrayPoints : public FilePoints {
 public:
  ArrayPoints(const Context& context, const Path& path, const SourceOptions& options) : file_(open_array(path)) {
    name_ = path.string();
    if (file_.layout().is_text()) refuse("{}: holds text, not numbers", name_);
    if (options.labels.empty()) refuse("{}: an array has no labels; give them with `labels`", name_);
    stamp_ = std::to_string(file_stamp(path, options.fingerprint_content));
    labels_ = read_labels(context, options.labels, file_.rows(), name_, options.label_column);
  }

  size_t dimensions() const override { return file_.row_values(); }

  /// The narrowest that holds every value of the file's type.
  Element element() const override {
    const ArrayLayout& layout = file_.layout();
    if (layout.item_bytes == 1 && layout.kind != 'i') return Element::uint8;
    return layout.item_bytes <= (layout.kind == 'f' ? 4U : 2U) ? Element::float32 : Element::float64;
  }

 private:
  void read_range(Range rows, uint8_t* out) const override {
    if (element() == Element::uint8) return file_.read_raw(rows, out);
    if (element() == Element::float32) return file_.read(rows, reinterpret_cast<float*>(out));
    file_.read(rows, reinterpret_cast<double*>(out));
  }

  ArrayReader file_;
};

class ExtractedPoints : public FilePoints {
 public:
  ExtractedPoints(const Context& context, const Path& path, const SourceOptions& options)
      : folder_(FeatureFolder::open(path)) {
    name_ = path.string();
    stamp_ = folder_.fingerprint();
    FeatureFolder::Index index = folder_.index();
    ids_ = std::move(index.ids);
    labels_ = std::move(index.labels);
    if (options.labels.empty()) return;
    // Features from an array take their labels in order, as the array does.
    labels_ = read_labels(
        context, options.labels, folder_.rows(), name_, options.label_column,
        counts_rows(ids_) ? IdOf() : [this](size_t row) { return ids_[row]; });
  }

  size_t dimensions() const override { return folder_.shape.cells(); }
  Element element() const override { return element_of(folder_.encoding); }

 private:
  void read_range(Range rows, uint8_t* out) const override { std::ranges::copy(folder_.read(rows).bytes, out); }

  FeatureFolder folder_;
};

/// Bytes in the shape of images are read as images, so that the report can show them. Other arrays keep their numbers.
std::optional<InputSettings> images_in_array(const Path& path) {
  const ArrayLayout layout = open_array(path).layout();
  const bool color = layout.shape.size() == 4 && layout.shape[3] == 3;
  if ((layout.shape.size() != 3 && !color) || layout.kind != 'u' || layout.item_bytes != 1) return std::nullopt;
  return InputSettings{int(layout.shape[2]), int(layout.shape[1]), color ? Color::rgb : Color::gray};
}

bool is_number_table(const Path& path, const SourceOptions& options) {
  const std::string ending = lower_case((path.extension() == ".gz" ? path.stem() : path).extension().string());
  if (ending != ".csv" && ending != ".tsv" && ending != ".txt" && ending != ".tab" && ending != ".data") return false;
  return std::filesystem::is_regular_file(path) && !find_path_column(CsvReader(path), options.path_column);
}

/// Null if the path names images.
SharedPoints open_numbers(const Context& context, const Path& path, const SourceOptions& options,
                          const std::vector<std::string>& ignored_columns) {
  if (is_number_table(path, options)) {
    return table_points(path.string(),
                        read_table(context, path, {options.label_column, ignored_columns, options.labels}));
  }
  if (!ignored_columns.empty()) refuse("`ignore_column` is for tables of numbers");
  if (is_array_file(path) && !images_in_array(path)) return std::make_shared<ArrayPoints>(context, path, options);
  if (!path.empty() && FeatureFolder::is_at(path)) return std::make_shared<ExtractedPoints>(context, path, options);
  return nullptr;
}

}  // namespace

SharedPoints open_points(const Context& context, const SourceOptions& options,
                         const std::vector<std::string>& ignored_columns) {
  const Path path = options.paths.size() == 1 ? options.paths[0] : "";
  SharedPoints points;
  // An array's header gives the size of its images. A survey would unpack all of a gzip file while other ranks wait.
  std::optional<InputSettings> input;
  context.group.together([&] {
    points = open_numbers(context, path, options, ignored_columns);
    if (!points && is_array_file(path)) input = images_in_array(path);
  });
  if (points && !options.label_pattern.empty()) {
    refuse("{}: `label_pattern` is for the paths of images; give other labels with `labels`", points->name());
  }
  if (points) return points;
  const SharedSource source = open_source(context, options);
  return input ? layer_points(source, *input, Network(input->shape()), 0) : pixel_points(context, source);
}

}  // namespace hfm
