#include "hfm/annotations/box_files.h"

#include <algorithm>

#include "hfm/annotations/box_list.h"
#include "hfm/data/file_names.h"
#include "hfm/data/labels.h"

namespace hfm {
namespace {

constexpr uint64_t kLargestLooseFile = 64 << 20;
constexpr std::string_view kWithoutBoxes = "`boxes` none if each image shows one object";

/// Annotations with their join, which points into them.
struct BoxReading {
  FileTree tree;
  FoundBoxes found;
  JoinedBoxes joined;
  std::string origin;

  std::shared_ptr<const Truth> truth(const Context& context, const Source& source, const BoxOptions& options) {
    const BoxList& list = *joined.images.begin()->second.list;
    context.group.together([&] {
      if (options.label_column.empty() || list.format.starts_with("CSV")) return;
      refuse("`label_column` is for tables, but {} is {}", origin, list.format);
    });
    if (!found.unread.empty()) {
      joined.remarks.push_back(fmt::format("{} with boxes could not be read, such as {}",
                                           counted(found.unread.size(), "other file"), found.unread[0]));
    }
    Truth truth = checked_truth(context, joined, source, origin);
    truth.files = tree.read_files();
    return std::make_shared<const Truth>(std::move(truth));
  }
};

[[noreturn]] void refuse_unjoined(const FoundBoxes& found, const Path& path, const Source& source) {
  if (!found.unread.empty()) throw InputError(found.unread[0]);
  for (const BoxList& list : found.lists) {
    for (const ListedImage& image : list.images) {
      if (!image.fault.empty()) continue;
      refuse("{}: it names no image of {}: it has '{}', and the source has '{}'", path.string(), source.name(),
             image.shown_name(), source.id(0));
    }
  }
  refuse("{}: it leads to no image with annotations in CSV, COCO, CVAT, Pascal VOC or YOLO form", path.string());
}

/// A folder or archive of images. Listed images bring only their own folder, without those below it.
struct ImagePlace {
  Path path;
  bool is_whole = true;
  auto operator<=>(const ImagePlace&) const = default;  // NOLINT(modernize-use-nullptr): it misreads the operator
};

/// Looks for annotations in rings around the images, from the inside out.
class BoxSearch {
 public:
  BoxSearch(BoxReading& reading, const std::vector<std::string>& places, const Source& source,
            const BoxOptions& options)
      : reading_(reading), tree_(reading.tree), source_(source), options_(options) {
    for (const std::string& place : places) {
      const Path path = plain_path(place);
      if (tree_.is_folder(path)) {
        places_.insert({path});
        continue;
      }
      has_single_images_ = true;
      if (kind_of_name(place) != NameKind::image) files_.insert({path});
    }
    for (size_t index = 0; has_single_images_ && index < source.size(); ++index) {
      const Path image = (files_.empty() ? Path() : files_.begin()->path.parent_path()) / source.id(index);
      if (kind_of_name(image.native()) == NameKind::image) places_.insert({plain_path(image).parent_path(), false});
    }
  }

  bool find() {
    for (const auto ring : {&BoxSearch::inside, &BoxSearch::data_set_above, &BoxSearch::in_usual_folders,
                            &BoxSearch::named_alike, &BoxSearch::beside_image_folder}) {
      std::vector<Path> files;
      for (const ImagePlace& place : places_) std::ranges::move((this->*ring)(place), std::back_inserter(files));
      for (const ImagePlace& file : files_) {
        if (ring == &BoxSearch::inside) files.push_back(file.path);
        if (ring == &BoxSearch::named_alike) std::ranges::move(named_alike(file), std::back_inserter(files));
      }
      if (joins(std::move(files))) return true;
      if (!reading_.found.unread.empty())
        refuse("{}; give `boxes` FILE, or {}", reading_.found.unread[0], kWithoutBoxes);
      if (ring == &BoxSearch::inside && !has_single_images_) refuse_boxes_of_other_images();
    }
    if (places_.size() == 1) refuse_loose_files(places_.begin()->path.parent_path());
    return false;
  }

 private:
  bool joins(std::vector<Path> files) {
    std::erase_if(files, [](const Path& file) { return kind_of_name(file.native()) != NameKind::sidecar; });
    std::set<Path> seen;
    std::erase_if(files, [&](const Path& file) { return !seen.insert(file).second; });
    Path folder = files.empty() ? Path() : files[0].parent_path();
    for (const Path& file : files) {
      while (path_inside(folder, file).empty()) folder = folder.parent_path();
    }
    reading_.origin = shown_path(folder);
    reading_.found = read_annotation_files(tree_, folder, files, options_.label_column);
    try {
      reading_.joined = join_boxes(reading_.found.lists, source_, options_.use);
      for (const auto& [index, image] : reading_.joined.images) {
        if (image.list->has_scores)
          refuse("{} has scores, so its boxes may be a detector's guesses", shown_path(image.listed->file));
      }
    } catch (const InputError& error) {
      refuse("{}; give `boxes` FILE, or {}", error.what(), kWithoutBoxes);
    }
    return !reading_.joined.images.empty();
  }

  void refuse_boxes_of_other_images() const {
    for (const BoxList& list : reading_.found.lists) {
      for (const ListedImage& image : list.images) {
        if (image.boxes.empty() || !image.fault.empty()) continue;
        refuse("{} has boxes of '{}', which is not in {}; give `boxes` FILE, or {}", shown_path(image.file),
               image.shown_name(), source_.name(), kWithoutBoxes);
      }
    }
  }

  std::vector<Path> inside(const ImagePlace& place) { return tree_.files_in(place.path, place.is_whole); }

  std::vector<Path> data_set_above(const ImagePlace& place) {
    const auto labels = with_folder_renamed(place.path, kImageFolders, "labels");
    if (!labels || !tree_.is_folder(*labels)) return {};
    for (const Path& folder : {place.path.parent_path(), place.path.parent_path().parent_path()}) {
      if (tree_.is_file(folder / "data.yaml")) return {folder / "data.yaml"};
    }
    return {};
  }

  std::vector<Path> in_usual_folders(const ImagePlace& place) {
    std::vector<Path> files;
    for (const char* name : {"labels", "Annotations", "annotations"}) {
      const auto folder = with_folder_renamed(place.path, kImageFolders, name);
      if (folder) std::ranges::move(tree_.files_in(*folder, place.is_whole), std::back_inserter(files));
    }
    if (place.path.filename() == "JPEGImages") {
      std::ranges::move(tree_.files_in(place.path.parent_path() / "ImageSets/Main", false), std::back_inserter(files));
    }
    return files;
  }

  /// scenes.csv for scenes.tar.
  std::vector<Path> named_alike(const ImagePlace& place) {
    Path bare = place.path;
    if (extension_of(bare.native()) == "gz") bare.replace_extension();
    if (!is_directory(place.path)) bare.replace_extension();
    return existing_box_files(bare);
  }

  /// annotations.xml, or annotations/instances_train.json, beside the folder `images`.
  std::vector<Path> beside_image_folder(const ImagePlace& place) {
    for (const Path& folder : {place.path, place.path.parent_path()}) {
      if (std::ranges::count(kImageFolders, lower_case(folder.filename().native())) == 0) continue;
      std::vector<Path> files = existing_box_files(folder.parent_path() / "annotations");
      std::ranges::move(tree_.files_in(folder.parent_path() / "annotations", false), std::back_inserter(files));
      return files;
    }
    return {};
  }

  std::vector<Path> existing_box_files(const Path& bare) {
    std::vector<Path> files;
    for (const char* extension : {".csv", ".json", ".xml"}) {
      if (tree_.is_file(bare.native() + extension)) files.emplace_back(bare.native() + extension);
    }
    return files;
  }

  /// Other files nearby may describe these images, or other images with the same names.
  void refuse_loose_files(const Path& parent) {
    for (const char* name : {"labels", "Annotations", "annotations"}) {
      refuse_if_fitting(parent / name, tree_.files_in(parent / name, false));
    }
    for (const Path& file : tree_.files_in(parent, false)) {
      std::error_code ignored;
      if (extension_of(file.native()) != "txt" && file_size(file, ignored) <= kLargestLooseFile)
        refuse_if_fitting(file, {file});
    }
  }

  void refuse_if_fitting(const Path& place, const std::vector<Path>& files) {
    std::optional<Path> fitting;
    try {
      for (const BoxList& list : read_annotation_files(tree_, place, files, "none").lists) {
        const JoinedBoxes joined = join_boxes({&list, 1}, source_, SceneUse::any);
        if (joined.images.empty() || joined.is_loose || list.has_scores) continue;
        // Images in folders for their classes are seldom scenes, so there a few like names are chance.
        const bool is_flat = source_.id(joined.images.begin()->first).find('/') == std::string::npos;
        if (is_flat || 2 * joined.images.size() > source_.size()) fitting = list.origin;
      }
    } catch (const InputError&) {
      return;  // What fits in two ways, or is damaged, was most likely made for other images.
    }
    if (fitting) {
      refuse("{} seems to hold boxes of {}; give `boxes` {}, or {}", shown_path(*fitting), source_.name(),
             shown_path(*fitting), kWithoutBoxes);
    }
  }

  BoxReading& reading_;
  FileTree& tree_;
  const Source& source_;
  const BoxOptions& options_;
  bool has_single_images_ = false;
  std::set<ImagePlace> places_, files_;  ///< The files are lists and arrays.
};

}  // namespace

std::shared_ptr<const Truth> read_boxes(const Context& context, const Path& path, const Source& source,
                                        const BoxOptions& options) {
  BoxReading reading{.origin = path.string()};
  context.group.together([&] {
    reading.found = read_annotations(reading.tree, plain_path(path), options.label_column);
    reading.joined = join_boxes(reading.found.lists, source, options.use);
    if (reading.joined.images.empty()) refuse_unjoined(reading.found, path, source);
  });
  return reading.truth(context, source, options);
}

std::shared_ptr<const Truth> truth_from_boxes(const Context& context, const Source& source,
                                              const std::vector<std::vector<NamedBox>>& of_image,
                                              const std::string& name) {
  if (of_image.empty() || of_image.size() != source.size()) {
    refuse("{}: there are boxes for {}, but {} has {}", name, counted(of_image.size(), "image"), source.name(),
           source.size());
  }
  using Kind = ListedBox::Kind;
  BoxList list{
      .format = "in memory", .origin = name, .images = std::vector(of_image.size(), ListedImage{.file = name})};
  JoinedBoxes joined;
  for (size_t index = 0; index < of_image.size(); ++index) {
    std::vector<ListedBox>& boxes = list.images[index].boxes;
    for (const auto& [box, label, crowd, difficult] : of_image[index]) {
      boxes.push_back({typed_label(label), box,
                       crowd       ? Kind::crowd
                       : difficult ? Kind::difficult
                                   : Kind::object,
                       fmt::format("box {}", boxes.size() + 1)});
    }
    joined.images[index] = {&list, &list.images[index]};
  }
  return std::make_shared<const Truth>(checked_truth(context, joined, source, name));
}

std::shared_ptr<const Truth> boxes_beside(const Context& context, const std::vector<std::string>& places,
                                          const Source& source, const BoxOptions& options) {
  BoxReading reading;
  bool found = false;
  context.group.together([&] { found = BoxSearch(reading, places, source, options).find(); });
  return found ? reading.truth(context, source, options) : nullptr;
}

}  // namespace hfm
