#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/features.h"
#include "io/bytes.h"

namespace hfm {

/// How a `.npy` or IDX file holds its values.
struct ArrayLayout {
  char kind = 'u';  ///< NumPy's letter: 'b' (boolean), 'u', 'i', 'f', or for text 'S' and 'U'.
  size_t item_bytes = 1;
  bool big_endian = false, fortran_order = false;
  std::vector<size_t> shape;
  uint64_t offset = 0;  ///< Of the first value.

  /// Reads the header at the start of a file. Refuses anything else, and shapes of more than 2^60 bytes.
  static ArrayLayout parse(std::string_view head);
  /// How many bytes `parse` may need.
  static constexpr size_t kHeadBytes = 4096;

  size_t rows() const { return shape.empty() ? 1 : shape[0]; }
  /// The values in one row: the product of all extents but the first.
  size_t row_values() const;
  size_t row_bytes() const { return row_values() * item_bytes; }
  bool is_text() const { return kind == 'S' || kind == 'U'; }
  /// NumPy's name for the type of what `read_rows` gives, such as "<f4".
  std::string dtype() const;

  /// Writes `row_bytes()` for each row, in C order and little-endian.
  void read_rows(const ByteRange& file, Range rows, void* out) const;
};

/// Whether a file, plain or gzip, begins as a `.npy` or IDX file does. False for a folder, or a path that does not
/// exist.
bool is_array_file(const Path& path);

/// A `.npy` or IDX file, plain or gzip, of which any thread can read any rows. Nothing is mapped or kept in memory.
class ArrayFile {
 public:
  /// Refuses a file that is no array, or is shorter than its header says.
  explicit ArrayFile(const Path& path);

  const Path& path() const { return file_.path(); }
  bool compressed() const { return file_.compressed(); }
  const ArrayLayout& layout() const { return layout_; }
  const std::vector<size_t>& shape() const { return layout_.shape; }
  size_t rows() const { return layout_.rows(); }
  size_t row_values() const { return layout_.row_values(); }

  /// The rows in their own type, in C order and little-endian.
  void read_raw(Range rows, void* out) const;
  /// The rows as numbers, `row_values()` for each. Refuses an array of text.
  void read(Range rows, double* out) const;
  void read(Range rows, float* out) const;

 private:
  ByteFile file_;
  ArrayLayout layout_;
  ByteRange bytes_;
};

}  // namespace hfm
