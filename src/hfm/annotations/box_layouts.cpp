// How data sets lay out their annotations: folders of files, split files and data.yaml.

#include <algorithm>

#include "hfm/annotations/box_list.h"
#include "hfm/data/file_names.h"
#include "hfm/data/name_matcher.h"
#include "hfm/files/byte_file.h"
#include "hfm/files/output_record.h"

namespace hfm {
namespace {

/// The folder that holds a split file's ImageSets.
std::optional<Path> voc_root_of(const Path& file) {
  if (extension_of(file.native()) != "txt") return std::nullopt;
  for (const Path& folder : {file.parent_path(), file.parent_path().parent_path()}) {
    if (lower_case(folder.filename().native()) == "imagesets") return folder.parent_path();
  }
  return std::nullopt;
}

std::vector<Path> with_extension(std::vector<Path> files, std::string_view extension) {
  std::erase_if(files, [&](const Path& file) { return extension_of(file.native()) != extension; });
  return files;
}

/// The images that a split file or Darknet's list names. VOC's files for one class add 1, 0 or -1 to each.
std::vector<std::string> names_in_split(const std::string& text) {
  std::vector<std::string> names;
  for (std::string_view line : trimmed_lines(text)) {
    const size_t gap = line.find_last_of(" \t");
    const std::string_view last = gap == std::string_view::npos ? "" : line.substr(gap + 1);
    if (last == "1" || last == "0" || last == "-1") line = trimmed(line.substr(0, gap));
    if (!line.empty()) names.emplace_back(line);
  }
  return names;
}

/// Puts the images of a split file into `part`, and returns the names that have no annotations.
std::vector<std::string> mark_part(FileTree& tree, const Path& split, const Path& root, const std::string& part,
                                   BoxList& list) {
  const std::vector<std::string> names = names_in_split(tree.text(split));
  const NameMatcher matcher(list.images.size(), [&](size_t index) {
    const ListedImage& image = list.images[index];
    if (!list.file_for_each) return image.name;
    const Path inside = Path(path_inside(root, image.file)).replace_extension();
    return with_folder_renamed(inside, kAnnotationFolders, "images").value_or(inside).string();
  });
  const NameJoin join = matcher.join(names);
  if (!join.conflict.empty()) refuse("{}: {}", shown_path(split), join.conflict);
  std::vector<std::string> missing;
  for (size_t index = 0; index < names.size(); ++index) {
    if (join.item_of_name[index] == kNoItem) {
      missing.push_back(names[index]);
    } else {
      list.images[join.item_of_name[index]].parts.insert(part);
    }
  }
  return missing;
}

FoundBoxes read_split(FileTree& tree, const Path& split, const std::string& label_column) {
  const std::optional<Path> voc = voc_root_of(split);
  Path root = voc.value_or(split.parent_path());
  if (voc && tree.is_folder(root / "Annotations")) root /= "Annotations";
  FoundBoxes found = read_annotation_files(tree, root, tree.files_in(root, true), label_column);
  for (BoxList& list : found.lists) {
    const std::vector<std::string> missing = mark_part(tree, split, root, "listed", list);
    std::erase_if(list.images, [](const ListedImage& image) { return image.parts.empty(); });
    if (missing.empty()) continue;
    list.remarks.push_back(fmt::format("{} names {} without annotations, such as {}", shown_path(split),
                                       counted(missing.size(), "image"), missing[0]));
  }
  return found;
}

/// As in Ultralytics, an image of a part that has labels is empty if it has no file of its own.
BoxList read_yolo_data_set(FileTree& tree, const Path& file, const YoloSettings& settings) {
  std::map<Path, std::set<std::string>> parts_of_file;
  std::set<Path> absent;
  std::vector<std::pair<Path, std::string>> splits;
  for (const auto& [part, places] : settings.parts) {
    for (const Path& place : places) {
      if (tree.is_file(place)) {
        splits.emplace_back(place, part);
        for (const Path& text : with_extension(tree.files_in(settings.root, true), "txt")) parts_of_file[text];
        continue;
      }
      Path folder = with_folder_renamed(place, kImageFolders, "labels").value_or(place);
      if (!tree.is_folder(folder)) folder = place;
      const std::vector<Path> texts = with_extension(tree.files_in(folder, true), "txt");
      for (const Path& text : texts) parts_of_file[text].insert(part);
      if (texts.empty()) continue;
      for (const Path& image : tree.files_in(place, true)) {
        if (kind_of_name(image.native()) != NameKind::image) continue;
        const Path inside = path_inside(place, image);
        const Path text =
            (folder / with_folder_renamed(inside, kImageFolders, "labels").value_or(inside)).replace_extension(".txt");
        if (!parts_of_file.contains(text)) absent.insert(text);
        parts_of_file[text].insert(part);
      }
    }
  }
  std::vector<Path> files;
  for (const auto& [text, parts] : parts_of_file) {
    if (!absent.contains(text)) files.push_back(text);
  }
  if (settings.parts.empty()) files = with_extension(tree.files_in(settings.root, true), "txt");
  BoxList list = read_yolo(tree, settings.root, files, file);
  for (const Path& text : absent) list.images.push_back({.file = text});
  for (ListedImage& image : list.images) image.parts = parts_of_file[image.file];
  for (const auto& [split, part] : splits) mark_part(tree, split, settings.root, part, list);
  if (!absent.empty()) {
    list.remarks.push_back(fmt::format("as in YOLO, images of {} with no file of labels are empty: {} of them",
                                       shown_path(file), absent.size()));
  }
  return list;
}

/// The data.yaml of a folder that holds one data set.
std::optional<BoxList> only_yolo_data_set(FileTree& tree, std::span<const Path> files) {
  std::vector<std::pair<Path, YoloSettings>> found;
  for (const Path& file : files) {
    const auto settings = is_yaml_file(file) ? read_yolo_settings(tree, file, true) : std::nullopt;
    if (settings && !settings->parts.empty()) found.emplace_back(file, *settings);
  }
  if (found.size() != 1) return std::nullopt;
  return read_yolo_data_set(tree, found[0].first, found[0].second);
}

/// As the lines of many home-made formats do: "1.jpg 10,20,30,40,0".
bool begins_with_image_and_box(std::string_view text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  const size_t gap = std::min(line.find_first_of(" \t,;"), line.size());
  return kind_of_name(line.substr(0, gap)) == NameKind::image && has_four_numbers(line.substr(gap));
}

std::optional<BoxList> read_box_file(FileTree& tree, const Path& file, const std::string& label_column, bool if_boxes) {
  const std::string extension = extension_of(file.native());
  if (extension == "json" || (if_boxes && extension == "jsonl")) return read_coco(file, tree.text(file), if_boxes);
  if (extension == "xml") return read_box_xml(file, tree.text(file), if_boxes);
  if (if_boxes && extension != "csv" && extension != "tsv" && extension != "txt") return std::nullopt;
  std::string text = tree.text(file);
  if (if_boxes && extension == "txt" && !begins_with_image_and_box(text)) return std::nullopt;
  return read_box_table(file, std::move(text), label_column, if_boxes && extension != "txt");
}

FoundBoxes read_text_file(FileTree& tree, const Path& file, const std::string& label_column) {
  const std::string text = tree.text(file);
  const std::vector<std::string> lines = names_in_split(text);
  const auto is_row = [](const std::string& line) {
    return std::ranges::count_if(line, [](char letter) {
             return letter == ',' || letter == ';' || letter == '\t' || letter == '|';
           }) >= 4;
  };
  if (lines.empty()) refuse("{}: the file is empty", shown_path(file));
  if (numbers_in(lines[0]).value_or(std::vector<double>()).size() >= 4) {
    return {{read_yolo(tree, file.parent_path(), {&file, 1})}};
  }
  if (std::ranges::any_of(lines, is_row)) return {{*read_box_table(file, text, label_column, false)}};
  return read_split(tree, file, label_column);
}

/// Whether this is one of hfm's records, or a file that is still as hfm wrote it.
bool is_own_output(const Path& file) {
  const std::string extension = extension_of(file.native());
  if (extension != "csv" && extension != "json") return false;
  if (file.filename() == OutputRecord::kNameInFolder) return true;
  if (extension == "json" && file.stem().has_extension() && OutputRecord::read(file)) return true;
  const std::optional<OutputRecord> record = OutputRecord::read(file.native() + ".json");
  return record && record->command.starts_with("detect") &&
         record->content == InputFile(file, InputFile::Role::own).bytes().digest().hex();
}

FoundBoxes read_each_file(FileTree& tree, const Path& folder, std::span<const Path> files,
                          const std::string& label_column) {
  if (auto yolo = only_yolo_data_set(tree, files); yolo && !yolo->images.empty()) return {{*std::move(yolo)}};
  FoundBoxes found;
  BoxList voc{.format = "Pascal VOC", .origin = folder, .file_for_each = true};
  std::vector<Path> texts, splits;
  std::vector<ListedImage> other_xml;
  for (const Path& file : files) {
    const std::string extension = extension_of(file.native());
    if (extension == "txt") (voc_root_of(file) ? splits : texts).push_back(file);
    std::string fault = shown_path(file) + ": not a Pascal VOC file";
    try {
      if (std::optional<BoxList> list = read_box_file(tree, file, label_column, true)) {
        list->file_for_each ? voc.images.push_back(std::move(list->images[0]))
                            : found.lists.push_back(*std::move(list));
        continue;
      }
    } catch (const InputError& error) {
      fault = found.unread.emplace_back(error.what());
    }
    if (extension == "xml") other_xml.push_back({.file = file, .fault = fault});
  }
  if (!voc.images.empty()) {
    std::ranges::move(other_xml, std::back_inserter(voc.images));
    for (const Path& split : splits) {
      const std::string part = split.stem();
      const bool is_part = part == "train" || part == "trainval" || part == "val" || part == "test";
      if (is_part && split.parent_path().filename() == "Main")
        mark_part(tree, split, *voc_root_of(split) / "Annotations", part, voc);
    }
    found.lists.push_back(std::move(voc));
  }
  if (BoxList yolo = read_yolo(tree, folder, texts); !yolo.images.empty()) found.lists.push_back(std::move(yolo));
  // Some detector's answers often lie beside the truth.
  if (!std::ranges::all_of(found.lists, &BoxList::has_scores))
    std::erase_if(found.lists, std::mem_fn(&BoxList::has_scores));
  return found;
}

}  // namespace

FoundBoxes read_annotation_files(FileTree& tree, const Path& folder, std::span<const Path> files,
                                 const std::string& label_column) {
  // To read an earlier result that lies beside the truth would make it an input, which cannot be written again.
  std::vector<Path> others(files.begin(), files.end());
  std::erase_if(others, is_own_output);
  FoundBoxes found = read_each_file(tree, folder, others, label_column);
  if (!found.lists.empty() || others.size() == files.size()) return found;
  return read_each_file(tree, folder, files, label_column);
}

FoundBoxes read_annotations(FileTree& tree, const Path& path, const std::string& label_column) {
  const std::string extension = extension_of(path.native());
  if (tree.is_folder(path)) return read_annotation_files(tree, path, tree.files_in(path, true), label_column);
  if (path.stem() == "*") {
    const Path folder = path.parent_path();
    return read_annotation_files(tree, folder, with_extension(tree.files_in(folder, true), extension), label_column);
  }
  if (is_yaml_file(path)) return {{read_yolo_data_set(tree, path, *read_yolo_settings(tree, path, false))}};
  if (extension == "txt") return read_text_file(tree, path, label_column);
  BoxList list = *read_box_file(tree, path, label_column, false);
  return {{std::move(list)}};
}

bool is_box_index(const Path& path) { return is_yaml_file(path) || voc_root_of(plain_path(path)); }

std::vector<std::string> images_of_index(const Path& path, SceneUse use) {
  FileTree tree;
  const Path file = plain_path(path);
  if (!tree.is_file(file)) refuse("{}: no such file", path.string());
  if (const auto archive = FileTree::archive_of(file)) return {shown_path(*archive)};
  if (const auto root = voc_root_of(file))
    return {shown_path(tree.is_folder(*root / "JPEGImages") ? *root / "JPEGImages" : *root)};
  const YoloSettings settings = *read_yolo_settings(tree, file, false);
  for (const std::string& part : parts_for(use, true)) {
    if (!settings.parts.contains(part)) continue;
    std::vector<std::string> folders;
    for (const Path& place : settings.parts.at(part)) {
      if (tree.is_file(place)) return {shown_path(settings.root)};
      folders.push_back(shown_path(place));
    }
    return folders;
  }
  refuse("{}: it has no '{}' whose images can be found; name the folder of images instead", path.string(),
         use == SceneUse::training ? "train" : "val");
}

}  // namespace hfm
