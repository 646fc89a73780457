#pragma once

#include <span>
#include <string>
#include <vector>

#include "hfm/data/source.h"
#include "hfm/synth/clutter.h"
#include "hfm/synth/view_settings.h"

namespace hfm {

/// `image` with the mask that `settings` ask for, and black outside it.
Image with_mask(Image image, const ViewSettings& settings);

/// The image that each of `count` views shows. Classes take turns, and so do the images of a class, in a random order,
/// so every prefix is balanced too. Images of class −1 are never chosen. Empty if there are no others.
std::vector<size_t> balanced_choice(std::span<const int> class_of_image, size_t count, uint64_t seed,
                                    std::string_view purpose);

/// Refuses a `count` that leaves some classes without a view. 0 is chosen later.
void check_view_count(int count, size_t classes);

/// Makes views. Each depends on the seed, the purpose and its item number alone, so any rank or thread gives the same
/// bytes.
class ViewMaker {
 public:
  ViewMaker(const ViewSettings& settings, Clutter clutter, uint64_t seed, std::string purpose);

  /// Stands for a view of the clutter alone.
  static constexpr size_t kEmpty = SIZE_MAX;

  /// Writes a view of the same shape as `object`, which has been through `with_mask`. Without a mask its borders are
  /// reflected, and no clutter shows.
  void view(const Image& object, uint64_t item, uint8_t* out) const;
  /// The same with one given symmetry. Unless it is `distorted`, only the background may change too.
  void copy(const Image& object, uint64_t item, size_t symmetry, bool distorted, uint8_t* out) const;
  /// Writes clutter and noise alone.
  void empty(Shape shape, uint64_t item, uint8_t* out) const;

  /// With this rank's threads, the views `first_item + i` of the images `shown[i]` (or kEmpty) of a source. Each image
  /// is read once and masked. The batch's `indices` are the places `i`; views of unreadable images are left out.
  ImageBatch views(const Source& source, const InputSettings& input, std::span<const size_t> shown,
                   uint64_t first_item) const;
  /// The same from `objects` in memory, which have been through `with_mask` and are all of `shape`.
  Features views(std::span<const Image> objects, Shape shape, std::span<const size_t> shown, uint64_t first_item) const;

  /// Darkens one side as the settings ask.
  void shade(Random& random, Shape shape, uint8_t* pixels) const;
  /// Adds the noise that the settings ask for.
  void add_noise(Random& random, std::span<uint8_t> pixels) const;

 private:
  ViewSettings settings_;
  Clutter clutter_;
  uint64_t seed_;
  std::string purpose_;
  std::vector<int16_t> noise_;
};

}  // namespace hfm
