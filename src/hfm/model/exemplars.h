#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/heads/examples.h"
#include "hfm/image/image.h"
#include "hfm/kernels/products.h"

namespace hfm {

/// Some of the training items, which a model keeps to tell how far a new item lies from them, and to show the nearest.
/// Their features are standardised, folded into at most about 2,000 sums with random signs, and kept as a length and a
/// direction in bytes. Any thread may use it.
class Exemplars {
 public:
  struct Nearest {
    size_t exemplar = SIZE_MAX;  ///< The nearest in direction.
    float chord = HUGE_VALF;     ///< The distance to that one at unit length.
    float distance = HUGE_VALF;  ///< The least to any.
  };
  using Filter = std::function<bool(size_t row, size_t exemplar)>;

  /// The arrays for items with these features, classes and ids. `images` is empty, or has one of one size for each.
  static Bundle arrays_of(const Features& features, std::span<const int> labels, const std::vector<std::string>& ids,
                          std::span<const Image> images);
  /// The arrays must outlive it.
  Exemplars(const Bundle& arrays, const FeatureSpace& space);

  /// For each row, among the exemplars that `allowed` passes. It uses this rank's threads.
  std::vector<Nearest> nearest(const Features& features, const Filter& allowed = {}) const;
  int label(size_t exemplar) const { return labels_[exemplar]; }
  const std::string& id(size_t exemplar) const { return ids_[exemplar]; }
  /// Empty if the model keeps none.
  Image picture(size_t exemplar) const;

 private:
  std::span<const float> gains_, offsets_, lengths_;
  std::span<const int32_t> labels_;
  std::vector<std::string> ids_;
  PackedRows directions_;
  const Array* pictures_ = nullptr;
};

}  // namespace hfm
