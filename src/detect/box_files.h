#pragma once

#include <memory>
#include <span>

#include "io/source.h"
#include "synth/box.h"

namespace hfm {

/// Reads the boxes of a source's images from CSV, or from COCO JSON if the name ends in ".json". Collective.
/// Refuses a file that names no image of the source; boxes of other images are left out, with a note.
std::shared_ptr<const Truth> read_boxes(const Group& group, const Path& path, const Source& source);

/// Writes boxes image by image, as CSV or as COCO JSON. For one rank. The file appears on `commit`.
class BoxWriter {
 public:
  BoxWriter(const Path& path, std::vector<std::string> labels, bool with_scores);
  void add(const std::string& image, Shape shape, std::span<const Find> boxes);
  void commit();

 private:
  AtomicFile file_;
  std::vector<std::string> labels_;
  bool with_scores_, is_json_;
  std::string pending_, images_;
  size_t image_count_ = 0, box_count_ = 0;
};

}  // namespace hfm
