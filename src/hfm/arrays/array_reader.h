#pragma once

#include <string>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/arrays/array_layout.h"

namespace hfm {

/// An array in memory or in a file, of which any thread can read any rows. Copies are cheap.
class ArrayReader {
 public:
  /// `name` stands in messages.
  ArrayReader(std::string name, ArrayLayout layout, ByteRange bytes);

  /// The values stay where they are, and must outlive the reader and all that is made from it.
  static ArrayReader in_memory(std::string name, const void* values, ArrayLayout layout);
  template <class T>
  static ArrayReader in_memory(std::string name, const T* values, std::vector<size_t> shape) {  // NOLINT(*-param)
    return in_memory(std::move(name), static_cast<const void*>(values),
                     ArrayLayout::of(dtype_of<T>(), std::move(shape)));
  }

  const std::string& name() const { return name_; }
  const ArrayLayout& layout() const { return layout_; }
  const std::vector<size_t>& shape() const { return layout_.shape; }
  size_t rows() const { return layout_.rows(); }
  size_t row_values() const { return layout_.row_values(); }
  /// Of the type, the shape and every value, so it reads them all.
  std::string fingerprint() const;

  /// The rows in their own type, in C order and little-endian.
  void read_raw(Range rows, void* out) const;
  /// The rows as numbers, `row_values()` for each. Refuses an array of text.
  void read(Range rows, double* out) const;
  void read(Range rows, float* out) const;

 private:
  std::string name_;
  ArrayLayout layout_;
  ByteRange bytes_;
};

}  // namespace hfm
