#pragma once

#include <memory>
#include <span>

#include "hfm/data/source.h"
#include "hfm/files/files.h"
#include "hfm/synth/box.h"

namespace hfm {

/// Reads the boxes of a source's images from CSV, or from COCO JSON if the name ends in ".json". Collective.
/// Refuses a file that names no image of the source; boxes of other images are left out, with a note.
std::shared_ptr<const Truth> read_boxes(const Context& context, const Path& path, const Source& source);

bool is_coco_file(const Path& path);

/// Writes boxes image by image, as CSV or as COCO JSON. For one rank. The file appears on `commit`.
class BoxWriter {
 public:
  /// Images and labels keep the COCO numbers that they have in `truth`, which must then outlive this object.
  BoxWriter(const Path& path, std::vector<std::string> labels, bool with_scores, const Truth* truth = nullptr);
  /// `index` is the image's place in its source.
  void add(size_t index, const std::string& image, Shape shape, std::span<const Detection> boxes);
  void commit();

 private:
  AtomicFile file_;
  std::vector<std::string> labels_;
  bool with_scores_, is_json_;
  std::string pending_, images_;
  const Truth* truth_;
  std::vector<int64_t> label_numbers_;
  int64_t last_image_number_ = 0;
  size_t box_count_ = 0;
};

}  // namespace hfm
