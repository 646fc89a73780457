#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hfm/data/source.h"
#include "hfm/extractors/extractor.h"

namespace hfm {

/// The items of a source as points: its vectors as they are, or an extractor's features. Any rank can read any of them.
class Points {
 public:
  /// Refuses a source of images.
  explicit Points(SharedSource vectors);
  Points(SharedSource source, SharedExtractor extractor, int layer);

  const Source& source() const { return *source_; }
  std::string name() const { return source_->name(); }
  size_t size() const { return source_->size(); }
  std::string id(size_t index) const { return source_->id(index); }
  /// Empty for an unlabelled point, which ANND leaves out.
  std::string label(size_t index) const { return source_->label(index); }
  size_t dimensions() const { return format_.shape.cells(); }
  /// The type in which `read` gives them.
  Element element() const { return format_.element; }
  /// Changes whenever the points, their order, ids or labels do. It is the same on every rank.
  std::string fingerprint() const;
  /// The images behind the points, if there are any.
  const Source* images() const { return source_->vectors() == nullptr ? source_.get() : nullptr; }
  /// How those are read.
  const InputSettings& input() const { return *extractor_->image_input(); }

  /// Writes the rows at `indices`, which rise, one after the other. Returns the images that it could not read, which
  /// get no row. It uses this rank's threads.
  std::vector<Unreadable> read(std::span<const size_t> indices, uint8_t* out) const;

 private:
  SharedSource source_;
  SharedExtractor extractor_;  ///< Null for vectors, which then keep their own precision.
  int layer_ = 0;
  VectorFormat format_;
};

/// How to read the pixels as they are, in colour if any labelled image is. Images of mixed sizes are fitted to about
/// 64×64. Collective.
InputSettings pixels_as_stored(const Context& context, const SharedSource& source);

/// A source as it is: its vectors, or its pixels as stored. Collective.
Points points_as_stored(const Context& context, const SharedSource& source);

/// The pixels of images that are read with `input`.
Points pixel_points(SharedSource source, const InputSettings& input);

}  // namespace hfm
