#pragma once

#include <map>
#include <memory>
#include <span>

#include "hfm/data/source.h"
#include "hfm/files/files.h"
#include "hfm/synth/box.h"

namespace hfm {

/// Decides which part is taken of a data set that names its own, such as train and test.
enum class SceneUse { any, training, scoring };

struct BoxOptions {
  std::string label_column;  ///< For CSV: a heading, a number from 1, or "none". Empty finds it.
  SceneUse use = SceneUse::any;
};

/// Reads the boxes of a source's images from a CSV, COCO, CVAT, Pascal VOC or YOLO file, a split file, a `data.yaml`,
/// or a folder or archive of such files. Checks them against the images, and describes them to the context.
/// Collective. Refuses annotations that name no image of the source, and those with many unusable boxes.
std::shared_ptr<const Truth> read_boxes(const Context& context, const Path& path, const Source& source,
                                        const BoxOptions& options = {});

/// The same for annotations that lie inside or beside `places`, from which `source` was opened. Null if there are none.
/// Refuses those that it cannot read, and those that may or may not be meant.
std::shared_ptr<const Truth> boxes_beside(const Context& context, const std::vector<std::string>& places,
                                          const Source& source, const BoxOptions& options);

struct NamedBox {
  Box box;
  std::string label;
  bool crowd = false, difficult = false;
};

/// Boxes from memory, a list for each image of the source, checked as a file's are. `name` stands in messages.
/// Collective.
std::shared_ptr<const Truth> truth_from_boxes(const Context& context, const Source& source,
                                              const std::vector<std::vector<NamedBox>>& of_image,
                                              const std::string& name);

/// Whether this is a VOC split file or a `data.yaml`, which selects images as well as giving their boxes.
bool is_box_index(const Path& path);
/// The folders or the archive that hold the images of such a file.
std::vector<std::string> images_of_index(const Path& path, SceneUse use);

bool is_coco_file(const Path& path);

/// Writes boxes image by image: as CSV, as a COCO data set, or as a list of COCO results if the name ends in
/// ".bbox.json". For one rank. The file appears on `commit`.
class BoxWriter {
 public:
  /// Images and labels keep the COCO ids that they have in `truth`, which must then outlive this object.
  BoxWriter(const Path& path, std::vector<std::string> labels, bool with_scores, const Truth* truth = nullptr);
  /// `index` is the image's place in its source.
  void add(size_t index, const std::string& image, Shape shape, std::span<const Detection> boxes);
  void commit();

 private:
  enum class Form { csv, coco_data_set, coco_results };

  void add_rows(const std::string& image, std::span<const Detection> boxes);
  void add_entries(size_t index, const std::string& image, Shape shape, std::span<const Detection> boxes);

  AtomicFile file_;
  std::vector<std::string> labels_;
  bool with_scores_;
  Form form_;
  const CocoIds* known_;
  std::vector<CocoIds::Id> label_ids_;
  int64_t last_image_number_ = 0;
  size_t box_count_ = 0;
  std::string pending_, images_;
};

}  // namespace hfm
