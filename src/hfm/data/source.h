#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hfm/arrays/array_reader.h"
#include "hfm/base/features.h"
#include "hfm/image/image.h"
#include "hfm/parallel/context.h"

namespace hfm {

struct Unreadable {
  size_t index = 0;
  std::string reason;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& index& reason;
  }
};

/// Images of one size, ready for a network.
struct ImageBatch {
  Features pixels;              ///< A row for each readable image.
  std::vector<size_t> indices;  ///< Each row's place in the source.
  std::vector<Unreadable> unreadable;
};

/// What a sample of a source's images is like, as stored.
struct Survey {
  int width = 0, height = 0;  ///< The median sizes.
  bool same_size = true;
  bool color = false;                             ///< Whether any image is in colour.
  double masked = 0;                              ///< The share of images that have a mask.
  Background background = Background::automatic;  ///< One on which the cut-outs show, where black will not do.
  bool deep = false, bytes = false;               ///< Whether any image has more than eight bits, and any has not.
  // The rest tells of the deep images, if there are any.
  ValueSpan values{0, 255};                 ///< Without stray pixels, and without images far outside their class.
  bool hard_low = true, hard_high = true;   ///< Whether several images end just there, as where values were cut off.
  double least_width = 0, class_width = 0;  ///< The narrowest span of an image, and of a class's median image.
  double corner = 0;                        ///< The value that the corners of most images reach.
};

/// The rows of a source that holds vectors in place of images.
struct VectorFormat {
  Shape shape;  ///< 1×1×D, but for extracted planes.
  Element element = Element::float32;
  std::vector<std::string> columns;  ///< Their names, if they have any.
  std::string origin;                ///< For extracted features, the fingerprint of the model and layer that made them.

  size_t row_bytes() const { return shape.cells() * element_bytes(element); }
};

/// A numbered collection of images, or of vectors. It is listed once, and any rank can then read any part of it.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// The source as the user named it, for messages.
  virtual std::string name() const = 0;
  virtual size_t size() const = 0;
  virtual std::string id(size_t index) const = 0;
  /// Empty for an unlabelled image.
  virtual std::string label(size_t index) const = 0;
  /// Images with the same group belong together. Empty for one that stands alone.
  virtual std::string group(size_t /*index*/) const { return ""; }
  /// Whether the labels are only folder names, or a list's only other column, which need not be classes.
  virtual bool labels_are_folders() const { return false; }
  /// Changes whenever the images, their order, ids or labels do. The same on every rank.
  virtual std::string fingerprint() const = 0;
  /// The share of images that may be unreadable.
  virtual double max_unreadable() const { return 0; }

  /// Takes the place in `indices`, and the image. It is called from several threads at once, in any order.
  using Visitor = std::function<void(size_t place, Image image)>;
  /// Reads the images at `indices`, with this rank's threads, and returns those that it could not read, in order.
  /// Rising indices are fastest. It may itself be called from several threads at once.
  virtual std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                                       const Visitor& visit) const = 0;
  /// Looks at up to `most` images, drawn from the classes in turn. At 0 it takes 200, or one of each class if that is
  /// more.
  Survey survey(size_t most = 0) const;
  /// Refuses an unreadable image.
  virtual Traits traits(size_t index) const;

  /// Null unless the source holds vectors, in which case it refuses to be read as images.
  virtual const VectorFormat* vectors() const { return nullptr; }
  /// Writes the vectors at `indices`, one after the other. Rising indices are fastest.
  virtual void read_vectors(std::span<const size_t> indices, uint8_t* out) const;

  /// Reads images into one batch. `input` must give a size.
  virtual ImageBatch read_batch(std::span<const size_t> indices, const InputSettings& input) const;
  ImageBatch read_batch(Range range, const InputSettings& input) const;
};

using SharedSource = std::shared_ptr<const Source>;

/// What is known about the rows of an array. Each list is empty, or has an entry for each row.
struct RowFacts {
  std::vector<std::string> labels, groups, ids;
  /// Changes whenever the values do. If it is empty, they are read to make one when it is needed.
  std::string stamp;
  double max_unreadable = 0;
  bool labels_are_folders = false;
};

/// Images that are already in memory. Their ids are the row numbers; `labels` is empty, or has one for each.
SharedSource memory_source(std::string name, std::vector<Image> images, std::vector<std::string> labels);
/// The same for images whose values are intensities already, such as views, so that no mapping is applied twice.
SharedSource mapped_source(std::string name, std::vector<Image> images, std::vector<std::string> labels);

/// The images of `whole` at `indices`, with their ids, labels and groups.
SharedSource subset_source(SharedSource whole, std::vector<size_t> indices);

/// `whole` with the labels and groups of `rows`, where it has any, and with its share of unreadable images.
SharedSource relabelled_source(const SharedSource& whole, RowFacts rows);

/// The different labels in natural order, and each image's place among them (−1 for an unlabelled one).
struct Classes {
  std::vector<std::string> names;
  std::vector<int> of_item;
};
Classes classes_of(size_t count, const std::function<std::string(size_t)>& label_of);
Classes classes_of(const Source& source);

/// Refuses a source whose classes are folders such as `train` and `test`: whoever named it meant one of those.
void refuse_parts_as_classes(const Source& source);

/// N×H×W, N×H×W×C or N×C×H×W numbers of any type, as images. Their ids are the row numbers.
SharedSource array_images(ArrayReader array, RowFacts rows = {});
/// An image for each array of H×W, H×W×C or C×H×W numbers. Sizes and types may differ.
SharedSource array_list_images(std::string name, std::vector<ArrayReader> arrays, RowFacts rows = {});

}  // namespace hfm
