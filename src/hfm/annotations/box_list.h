#pragma once

// What annotations say before they meet the images, and the readers of each format. For this folder only.

#include <array>
#include <optional>

#include "hfm/annotations/box_files.h"
#include "hfm/annotations/file_tree.h"

namespace hfm {

struct ListedBox {
  enum class Kind { object, difficult, crowd };

  std::string label;
  Box box;
  Kind kind = Kind::object;
  std::string place;  ///< In its file, for messages: "line 3".
  std::string fault;  ///< Why it is unusable, where the file shows that already.
};

struct ListedImage {
  Path file;         ///< That describes it.
  std::string name;  ///< As that file gives it. Empty where only the file's own name tells the image.
  std::vector<ListedBox> boxes;
  double width = 0, height = 0;  ///< As the file states them, or 0.
  std::optional<CocoIds::Id> id;
  std::set<std::string> parts;  ///< Such as "train" and "val".
  std::string fault;            ///< The message for a file that cannot be read. It counts if it is an image's.

  std::string shown_name() const { return name.empty() ? file.filename().string() : name; }
};

/// One file that describes many images, or the files of one format that describe one image each.
struct BoxList {
  std::string format;
  Path origin;                 ///< The file, or the folder.
  bool file_for_each = false;  ///< Whether each image has a file that is named like it.
  bool in_shares = false;      ///< Whether the boxes are shares of the image's size.
  bool has_scores = false;     ///< Whether they are some detector's answers.
  std::vector<ListedImage> images;
  CocoIds coco;                      ///< Without `of_image`.
  std::vector<std::string> remarks;  ///< What was guessed or left out, to be printed if the list is used.
};

/// The smallest box around points, which are given as x and y in turn.
Box box_around(std::span<const double> points);
/// The numbers between spaces or `separators`; nothing if something else stands there.
std::optional<std::vector<double>> numbers_in(std::string_view text, std::string_view separators = "");
/// Whether a line has four numbers, as the boxes of KITTI, DOTA and others have, and captions have not.
bool has_four_numbers(std::string_view line);
/// Whether a flag's text means yes.
bool is_set(std::string_view flag);

/// With `if_boxes`, these give nothing for a file of some other kind; otherwise they refuse it.
std::optional<BoxList> read_box_table(const Path& file, std::string text, const std::string& label_column,
                                      bool if_boxes);
std::optional<BoxList> read_coco(const Path& file, const std::string& text, bool if_boxes);
/// CVAT, or the one image of a Pascal VOC file.
std::optional<BoxList> read_box_xml(const Path& file, std::string text, bool if_boxes);

/// The boxes in those of `files` that are YOLO's, named by `settings_file` or by the nearest list of classes.
BoxList read_yolo(FileTree& tree, const Path& folder, std::span<const Path> files, const Path& settings_file = {});

/// What a `data.yaml` says.
struct YoloSettings {
  std::map<int64_t, std::string> names;
  bool has_keypoints = false;
  Path root;
  std::map<std::string, std::vector<Path>> parts;  ///< The folders and lists of images that exist.
};
std::optional<YoloSettings> read_yolo_settings(FileTree& tree, const Path& file, bool if_boxes);
bool is_yaml_file(const Path& path);

/// The annotations that were found in one place.
struct FoundBoxes {
  std::vector<BoxList> lists;
  std::vector<std::string> unread;  ///< Messages about files that seem to hold boxes, but cannot be read.
};

/// Reads the file, folder or archive that the user named.
FoundBoxes read_annotations(FileTree& tree, const Path& path, const std::string& label_column);
/// Reads those of `files` that hold annotations. They lie in `folder`.
FoundBoxes read_annotation_files(FileTree& tree, const Path& folder, std::span<const Path> files,
                                 const std::string& label_column);

/// `path` with its last folder that is named as one of `from`, in any case, named `to`; nothing if it has none.
std::optional<Path> with_folder_renamed(const Path& path, std::span<const std::string_view> from, const char* to);
inline constexpr std::array<std::string_view, 4> kImageFolders{"images", "jpegimages", "imgs", "img"};
inline constexpr std::array<std::string_view, 2> kAnnotationFolders{"labels", "annotations"};

/// The parts that serve a use, the best first.
std::vector<std::string> parts_for(SceneUse use, bool is_yolo);

/// The annotations of a source's images.
struct JoinedBoxes {
  struct Image {
    const BoxList* list;
    const ListedImage* listed;
  };
  std::map<size_t, Image> images;    ///< By their places in the source.
  std::set<size_t> of_other_parts;   ///< Images that have annotations, but serve another use.
  std::vector<std::string> remarks;  ///< On how they were matched, and on what was left out.
  bool is_loose = false;             ///< Whether a name differed from its image's by more than folders.
};

/// The result points into `lists`. Refuses names with two readings, and an image that two files describe.
JoinedBoxes join_boxes(std::span<const BoxList> lists, const Source& source, SceneUse use);
/// Checks the boxes against their images, and describes them. `origin` stands in messages. Collective.
Truth checked_truth(const Context& context, const JoinedBoxes& boxes, const Source& source, const std::string& origin);

/// A path as the user would write it from here.
std::string shown_path(const Path& path);

}  // namespace hfm
