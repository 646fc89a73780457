#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "hfm/annotations/box_list.h"
#include "hfm/data/file_names.h"
#include "hfm/data/labels.h"

namespace hfm {
namespace {

constexpr double kLargestShare = 2;
constexpr int kFoldersAboveLabels = 3;

/// Exports often keep the paths of the machine that wrote them, so each ending of the path is tried beside the file.
std::optional<Path> existing_part(FileTree& tree, const Path& root, const Path& beside, std::string written) {
  std::ranges::replace(written, '\\', '/');
  std::vector<Path> candidates = {plain_path(root / written)};
  for (size_t slash = 0; slash != std::string::npos; slash = written.find('/', slash + 1)) {
    candidates.push_back(plain_path(beside / written.substr(slash + (written[slash] == '/' ? 1 : 0))));
  }
  for (const Path& path : candidates) {
    const auto labels = with_folder_renamed(path, kImageFolders, "labels");
    if (path == beside && path != candidates[0]) continue;
    if (tree.is_file(path) || tree.is_folder(path) || (labels && tree.is_folder(*labels))) return path;
  }
  return std::nullopt;
}

YoloSettings settings_of(FileTree& tree, const Path& file, const YAML::Node& all) {
  YoloSettings settings{.has_keypoints = all["kpt_shape"].IsDefined(), .root = file.parent_path()};
  const YAML::Node names = all["names"];
  if (!names.IsMap() && !names.IsSequence()) refuse("'names' must list the classes");
  for (const auto& entry : names) {
    const int64_t number = names.IsMap() ? entry.first.as<int64_t>() : int64_t(settings.names.size());
    const auto name = names.IsMap() ? entry.second.as<std::string>() : entry.as<std::string>();
    if (!settings.names.emplace(number, typed_label(name)).second) refuse("class {} is named twice", number);
  }
  const Path stated = plain_path(settings.root / all["path"].as<std::string>("."));
  // A copy of a data set may still name the original.
  const bool is_beside = tree.is_folder(settings.root / "labels") && path_inside(settings.root, stated).empty();
  if (!is_beside && tree.is_folder(stated)) settings.root = stated;
  for (const char* part : {"train", "val", "test"}) {
    const YAML::Node places = all[part];
    if (!places.IsDefined() || places.IsNull()) continue;
    for (const std::string& place :
         places.IsSequence() ? places.as<std::vector<std::string>>() : std::vector{places.as<std::string>()}) {
      if (const auto path = existing_part(tree, settings.root, file.parent_path(), place))
        settings.parts[part].push_back(*path);
    }
  }
  return settings;
}

bool lists_classes(const Path& file) {
  const std::string name = lower_case(file.filename().native());
  return name == "classes.txt" || name == "labels.txt" || name.ends_with(".names") || name == "_darknet.labels";
}

struct YoloClasses {
  Path file;  ///< Empty if none was found.
  YoloSettings settings;
};

/// The nearest list of classes, in the folder of the labels or a little above it.
YoloClasses find_classes(FileTree& tree, Path folder) {
  for (int level = 0; level <= kFoldersAboveLabels; ++level, folder = folder.parent_path()) {
    YoloClasses found;
    for (const Path& file : tree.files_in(folder, false)) {
      std::optional<YoloSettings> settings;
      if (is_yaml_file(file)) settings = read_yolo_settings(tree, file, true);
      if (lists_classes(file)) {
        settings.emplace();
        const std::string text = tree.text(file);
        for (const std::string_view line : trimmed_lines(text)) {
          if (!line.empty()) settings->names.emplace(settings->names.size(), typed_label(std::string(line)));
        }
      }
      if (!settings) continue;
      if (!found.file.empty() && found.settings.names != settings->names) {
        refuse("{} and {} name the classes differently; name a data.yaml, or remove one", shown_path(found.file),
               shown_path(file));
      }
      if (found.file.empty() || settings->has_keypoints) found = {file, *settings};
    }
    if (!found.file.empty()) return found;
    // Only a folder of labels has its data set further up than its own parent.
    if (level > 0 && !with_folder_renamed(folder, kAnnotationFolders, "")) break;
  }
  return {};
}

bool is_yolo_row(const std::vector<double>& numbers) {
  return numbers.size() >= 5 && numbers[0] >= 0 && numbers[0] < 1e9 && numbers[0] == std::floor(numbers[0]);
}

/// Whether a long row reads as a box with keypoints in it. As a polygon, its second point would lie apart from the
/// rest.
bool looks_like_pose(const std::vector<double>& row) {
  const auto is_inside = [&](size_t x) {
    return 2 * std::abs(row[x] - row[1]) <= row[3] && 2 * std::abs(row[x + 1] - row[2]) <= row[4];
  };
  const auto fits = [&](size_t step) {
    bool all = (row.size() - 5) % step == 0;
    for (size_t x = 5; all && x < row.size(); x += step) all = is_inside(x) || row[x] + row[x + 1] == 0;
    return all;
  };
  return (fits(2) || fits(3)) && !is_inside(3);
}

ListedBox yolo_box(const std::vector<double>& row, const YoloClasses& classes, BoxList& list) {
  const bool is_box = row.size() <= 6 || classes.settings.has_keypoints;
  if (!is_box && row.size() % 2 == 0) refuse("{} numbers are neither a box nor a polygon", row.size());
  const std::span<const double> shares = std::span(row).subspan(1, is_box ? 4 : row.size() - 1);
  if (std::ranges::max(shares) >= kLargestShare) refuse("YOLO's numbers must be shares of the image's size");
  list.has_scores |= row.size() == 6;
  const auto number = int64_t(row[0]);
  const auto name = classes.settings.names.find(number);
  const bool is_named = name != classes.settings.names.end();
  if (!is_named && !classes.file.empty()) refuse("class {} has no name in {}", number, shown_path(classes.file));
  return {.label = is_named ? name->second : std::to_string(number),
          .box = is_box ? Box::around(shares[0], shares[1], shares[2], shares[3]) : box_around(shares)};
}

}  // namespace

bool is_yaml_file(const Path& path) {
  return extension_of(path.native()) == "yaml" || extension_of(path.native()) == "yml";
}

std::optional<YoloSettings> read_yolo_settings(FileTree& tree, const Path& file, bool if_boxes) {
  std::string text = tree.text(file);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  const auto names_classes = [](std::string_view line) { return line.starts_with("names"); };
  if (if_boxes && std::ranges::none_of(trimmed_lines(text), names_classes)) return std::nullopt;
  return naming(shown_path(file), [&]() -> std::optional<YoloSettings> {
    try {
      const YAML::Node all = YAML::Load(text);
      if (all.IsMap() && all["names"].IsDefined()) return settings_of(tree, file, all);
      if (if_boxes) return std::nullopt;
      refuse("not the data.yaml of a YOLO data set: it has no 'names'");
    } catch (const YAML::Exception& error) {
      refuse("damaged YAML in line {}: {}", error.mark.line + 1, error.msg);
    }
  });
}

BoxList read_yolo(FileTree& tree, const Path& folder, std::span<const Path> files, const Path& settings_file) {
  BoxList list{.format = "YOLO", .origin = folder, .file_for_each = true, .in_shares = true};
  std::map<Path, YoloClasses> classes_by_folder;
  const auto classes_for = [&](const Path& file) -> const YoloClasses& {
    const Path key = settings_file.empty() ? file.parent_path() : settings_file;
    if (classes_by_folder.contains(key)) return classes_by_folder[key];
    return classes_by_folder[key] = settings_file.empty() ? find_classes(tree, key)
                                                          : YoloClasses{key, *read_yolo_settings(tree, key, false)};
  };
  bool holds_boxes = !settings_file.empty();
  size_t polygons = 0, poses = 0;
  for (const Path& file : files) {
    if (lists_classes(file)) continue;
    ListedImage& image = list.images.emplace_back(ListedImage{.file = file});
    size_t number = 0;
    try {
      const std::string text = tree.text(file);
      for (const std::string_view line : trimmed_lines(text)) {
        ++number;
        if (line.empty() || line.starts_with('#')) continue;
        holds_boxes = holds_boxes || has_four_numbers(line);
        const auto row = numbers_in(line);
        if (!row || !is_yolo_row(*row)) refuse("not a YOLO box, which is a class's number, a centre and a size");
        image.boxes.push_back(yolo_box(*row, classes_for(file), list));
        if (row->size() > 6 && !classes_for(file).settings.has_keypoints) ++(looks_like_pose(*row) ? poses : polygons);
        image.boxes.back().place = fmt::format("line {}", number);
      }
    } catch (const InputError& error) {
      image.fault = fmt::format("{}, line {}: {}", shown_path(file), number, error.what());
    }
  }
  if (poses >= 3 && poses > polygons) {
    refuse("{}: its YOLO rows look like boxes with keypoints; give the data.yaml that has kpt_shape",
           shown_path(folder));
  }
  if (!holds_boxes) list.images.clear();
  if (classes_by_folder.empty()) return list;
  const Path& names = classes_by_folder.begin()->second.file;
  list.format += names.empty() ? ", with no names for its classes" : ", names from " + shown_path(names);
  return list;
}

}  // namespace hfm
