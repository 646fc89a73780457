#pragma once

// Dot products and squared distances between two sets of rows, in tiles, so that no whole matrix need exist.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "hfm/base/features.h"

namespace hfm {

/// A view of `count` rows of `length` numbers, one after the other.
struct Rows {
  const void* data = nullptr;
  Element element = Element::uint8;
  size_t count = 0, length = 0;

  size_t row_bytes() const { return length * element_bytes(element); }
  const uint8_t* row(size_t index) const { return static_cast<const uint8_t*>(data) + index * row_bytes(); }
  Rows slice(Range range) const { return {row(range.begin), element, range.size(), length}; }
};

inline Rows rows_of(const Features& features) {
  return {features.bytes.data(), element_of(features.encoding), features.rows, features.shape.cells()};
}

/// A copy of some rows in the order in which the kernels read them. Pack once, and use it from any thread.
/// The layout is the same for every instruction set, so its bytes can travel between ranks.
class PackedRows {
 public:
  /// A strip holds one cache line of words, one from each of its rows, for each step along them.
  static constexpr size_t kLineBytes = 64;

  PackedRows() = default;
  explicit PackedRows(const Rows& rows);
  /// Makes room for other rows, to be filled through `bytes`.
  void reshape(Element element, size_t count, size_t length);

  Element element() const { return element_; }
  size_t count() const { return count_; }
  size_t length() const { return length_; }
  /// Copies a row out as it was given.
  void unpack(size_t index, void* out) const;
  std::span<uint8_t> bytes() { return bytes_; }
  std::span<const uint8_t> bytes() const { return bytes_; }

  // For the kernels. A word is four bytes, or one float or double. Pixels are stored less 128.
  size_t word_bytes() const { return element_ == Element::float64 ? 8 : 4; }
  size_t words() const { return divide_up(length_ * element_bytes(element_), word_bytes()); }
  size_t strip_rows() const { return kLineBytes / word_bytes(); }
  const uint8_t* strip(size_t index) const { return bytes_.data() + index * words() * kLineBytes; }
  /// The squared norms of rows of bytes.
  const double* norms() const { return reinterpret_cast<const double*>(strip(divide_up(count_, strip_rows()))); }

 private:
  Element element_ = Element::uint8;
  size_t count_ = 0, length_ = 0;
  Buffer<uint8_t> bytes_;
};

/// The results for some of the plain rows (`rows`) with some of the packed ones (`columns`).
struct Tile {
  static constexpr size_t kMostRows = 192, kMostColumns = 128;

  Range rows, columns;
  const double* values = nullptr;

  /// The `columns.size()` results of a row between `rows.begin` and `rows.end`.
  const double* row(size_t index) const { return values + (index - rows.begin) * kMostColumns; }
};

/// Threads divide the rows, so it is called from several at once. The tiles of one row all come from one thread, with
/// rising columns. Inside `parallel_for`, all come from the calling thread.
using TileHandler = std::function<void(const Tile&)>;

enum class Product { dot, squared_distance };

enum class Coverage {
  all,
  lower,  ///< For a symmetric product: every column ≤ row, and some more beside the diagonal.
};

/// Hands over the product of each of `rows` with each of `columns`. Both hold bytes, or both the same type of float.
/// Results for bytes are exact at any length. Those for floats do not depend on a row's place or on the threads, and
/// their distances are sums of squared differences, so an offset costs no precision and equal rows give 0.
void for_each_tile(Product product, const Rows& rows, const PackedRows& columns, const TileHandler& handle,
                   Coverage coverage = Coverage::all);

/// Writes the whole matrix: `out[row * columns.count() + column]`. `Coverage::lower` fills it by mirroring.
void product_matrix(Product product, const Rows& rows, const PackedRows& columns, float* out,
                    Coverage coverage = Coverage::all);
void product_matrix(Product product, const Rows& rows, const PackedRows& columns, double* out,
                    Coverage coverage = Coverage::all);

}  // namespace hfm
