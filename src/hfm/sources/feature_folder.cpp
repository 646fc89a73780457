#include "hfm/sources/feature_folder.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "hfm/arrays/array.h"
#include "hfm/arrays/array_layout.h"
#include "hfm/base/digest.h"
#include "hfm/base/version.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

constexpr std::array<std::string_view, 3> kEncodingNames{"pixel", "activity", "real"};

std::string dtype_for(Encoding encoding) {
  return encoding == Encoding::real ? dtype_of<float>() : dtype_of<uint8_t>();
}

}  // namespace

bool FeatureFolder::is_at(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path / "features-00000.npy", ignored) ||
         (std::filesystem::exists(path / kManifest, ignored) && std::filesystem::exists(path / kIndex, ignored));
}

FeatureFolder FeatureFolder::open(const Path& path) {
  const std::string name = (path / kManifest).string();
  if (!std::filesystem::exists(name)) refuse("{}: 'hfm extract' has not finished there; run it again", path.string());
  FeatureFolder folder{.path = path};
  try {
    const auto manifest = nlohmann::json::parse(read_file(name));
    if (manifest.at("format") > kFormatVersion) refuse("{}: written by a later release of hfm", name);
    const std::array<int, 3> sides = manifest.at("shape");
    const auto* encoding = std::ranges::find(kEncodingNames, manifest.at("encoding").get<std::string>());
    if (encoding == kEncodingNames.end() || std::ranges::min(sides) < 1) refuse("{}: damaged", name);
    folder.shape = {sides[0], sides[1], sides[2]};
    folder.encoding = Encoding(encoding - kEncodingNames.begin());
    folder.layer = manifest.at("layer");
    folder.model = manifest.at("model");
    folder.source = manifest.at("source");
    for (const auto& file : manifest.at("files")) folder.files.push_back({file.at("name"), file.at("rows")});
  } catch (const nlohmann::json::exception& error) {
    refuse("{}: damaged ({})", name, error.what());
  }
  for (const File& file : folder.files) {
    if (!folder.is_whole(file))
      refuse("{}: missing or cut short; run 'hfm extract' again", (path / file.name).string());
  }
  return folder;
}

void FeatureFolder::write_manifest() const {
  nlohmann::ordered_json manifest{{"format", kFormatVersion},
                                  {"hfm", version()},
                                  {"rows", rows()},
                                  {"shape", {shape.planes, shape.height, shape.width}},
                                  {"dtype", encoding == Encoding::real ? "float32" : "uint8"},
                                  {"scale", scale_of(encoding)},
                                  {"encoding", kEncodingNames.at(size_t(encoding))},
                                  {"layer", layer},
                                  {"model", model},
                                  {"source", source}};
  if (!precision.empty()) manifest["precision"] = precision;
  for (const File& file : files) manifest["files"].push_back({{"name", file.name}, {"rows", file.rows}});
  write_file(path / kManifest, manifest.dump(2) + "\n");
}

size_t FeatureFolder::rows() const {
  size_t count = 0;
  for (const File& file : files) count += file.rows;
  return count;
}

std::string FeatureFolder::fingerprint() const {
  // Users may correct the labels in the index.
  return Digest().add(read_file(path / kManifest)).add(read_file(path / kIndex)).hex();
}

std::string FeatureFolder::npy_header(size_t count) const {
  const std::array sides{count, size_t(shape.planes), size_t(shape.height), size_t(shape.width)};
  return hfm::npy_header(dtype_for(encoding), sides);
}

bool FeatureFolder::is_whole(const File& file) const {
  std::error_code missing;
  return std::filesystem::file_size(path / file.name, missing) ==
         npy_header(file.rows).size() + file.rows * shape.cells() * cell_bytes(encoding);
}

ArrayReader FeatureFolder::array() const {
  const ArrayLayout layout = ArrayLayout::of(dtype_for(encoding), {rows(), shape.cells()});
  std::vector<uint64_t> starts{0};
  for (const File& file : files) starts.push_back(starts.back() + file.rows * layout.row_bytes());
  const auto fetch = [folder = *this, starts](uint64_t offset, void* out, size_t count) {
    auto part = size_t(std::ranges::upper_bound(starts, offset) - starts.begin() - 1);
    for (size_t done = 0; done < count; ++part) {
      const File& file = folder.files[part];
      const size_t taken = std::min<uint64_t>(count - done, starts[part + 1] - offset - done);
      const uint64_t inside = folder.npy_header(file.rows).size() + offset + done - starts[part];
      InputFile(folder.path / file.name).read(inside, static_cast<char*>(out) + done, taken);
      done += taken;
    }
  };
  return {path.string(), layout, {starts.back(), fetch}};
}

FeatureFolder::Index FeatureFolder::index() const {
  CsvReader csv(path / kIndex);
  const size_t id = csv.column("id");
  const size_t label = csv.column("label");
  const std::optional<size_t> group = csv.find_column("group");
  Index index;
  while (csv.next()) {
    index.ids.push_back(csv.text(id));
    index.labels.push_back(csv.text(label));
    if (group) index.groups.push_back(csv.text(*group));
  }
  if (index.ids.size() != rows()) refuse("{}: {} rows, but the features have {}", csv.name(), index.ids.size(), rows());
  return index;
}

}  // namespace hfm
