#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hfm/arrays/byte_range.h"
#include "hfm/base/features.h"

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
  /// Of values in C order, of the type that NumPy names so, such as "<f4".
  static ArrayLayout of(std::string_view dtype, std::vector<size_t> shape);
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

/// Whether these first bytes are those of a `.npy` or IDX file.
bool looks_like_array(std::string_view head);

/// What precedes the values in a `.npy` file.
std::string npy_header(std::string_view dtype, std::span<const size_t> shape);

/// As Python writes a tuple.
std::string shape_text(std::span<const size_t> shape);

}  // namespace hfm
