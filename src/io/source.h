#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/features.h"
#include "io/image.h"
#include "parallel/group.h"

namespace hfm {

/// Where images are, and how they get their labels.
struct SourceOptions {
  std::vector<std::string> paths;  ///< A folder, images, archives, a list, or an array. Braces and globs are expanded.
  std::string labels;              ///< A file with a label for each row.
  std::string path_column, label_column, root;  ///< For lists; empty takes the default.
  std::string label_pattern, group_pattern;     ///< Regular expressions whose first group is taken from the path.
  double max_unreadable = 0.01;                 ///< A larger share of unreadable images fails the run.
  /// Takes the fingerprint from every byte, so that it survives copying. Otherwise it is from names, sizes and times.
  bool fingerprint_content = false;
};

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

/// What one image is like, as stored.
struct Traits {
  int width = 0, height = 0;
  bool color = false, masked = false;
  bool dark = false, pale = false;  ///< Whether it is a cut-out that would vanish on black, and on white.
  double range = 0;                 ///< The smallest usual white that holds a deep image's samples; 0 for eight bits.
};

/// What a sample of a source's images is like, as stored.
struct Survey {
  int width = 0, height = 0;  ///< The median sizes.
  bool same_size = true;
  bool color = false;                             ///< Whether any image is in colour.
  double masked = 0;                              ///< The share of images that have a mask.
  double range = 0;                               ///< The value to take for white in deep images; 0 if there are none.
  Background background = Background::automatic;  ///< One on which the cut-outs show, where black will not do.
};

/// A numbered collection of images. It is listed once, and any rank can then read any part of it.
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
  /// Whether the labels are only folder names, which need not be classes.
  virtual bool labels_are_folders() const { return false; }
  /// Whether `input.gain` and `black` apply. Images in memory are taken as they are, since most were read with them
  /// before.
  virtual bool takes_gain() const { return true; }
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
  /// Looks at up to `most` images, spread evenly over the source.
  virtual Survey survey(size_t most = 200) const;
  /// Refuses an unreadable image.
  virtual Traits traits(size_t index) const;

  /// Reads images into one batch. `input` must give a size.
  virtual ImageBatch read_batch(std::span<const size_t> indices, const InputSettings& input) const;
  ImageBatch read_batch(Range range, const InputSettings& input) const;
};

using SharedSource = std::shared_ptr<const Source>;

/// Lists a source. Collective. Refuses one that is missing or holds no image.
SharedSource open_source(const Group& group, const SourceOptions& options);

/// Images that are already in memory. Their ids are the row numbers; `labels` is empty, or has one for each.
SharedSource memory_source(std::string name, std::vector<Image> images, std::vector<std::string> labels);

/// The images of `whole` at `indices`, with their ids, labels and groups.
SharedSource subset_source(SharedSource whole, std::vector<size_t> indices);

/// The different labels in natural order, and each image's place among them (−1 for an unlabelled one).
struct Classes {
  std::vector<std::string> names;
  std::vector<int> of_item;
};
Classes classes_of(size_t count, const std::function<std::string(size_t)>& label_of);
Classes classes_of(const Source& source);

/// Refuses a source whose classes are folders such as `train` and `test`: whoever named it meant one of those.
void refuse_parts_as_classes(const Source& source);

}  // namespace hfm
