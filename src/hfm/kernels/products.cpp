#include "hfm/kernels/products.h"

#include <algorithm>
#include <cstring>

#include "hfm/base/error.h"
#include "hfm/kernels/products_band.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Flipping the top bits takes 128 from each pixel of a word.
uint32_t sign_flip(Element element) { return element == Element::uint8 ? 0x80808080 : 0; }

/// Copies `size` bytes word by word, between places whose words lie `in_step` and `out_step` bytes apart.
template <class Word>
void copy_words(const uint8_t* in, size_t in_step, uint8_t* out, size_t out_step, size_t size, Word flip) {
  Word word = 0;
  for (; size >= sizeof word; size -= sizeof word, in += in_step, out += out_step) {
    std::memcpy(&word, in, sizeof word);
    word ^= flip;
    std::memcpy(out, &word, sizeof word);
  }
  for (size_t i = 0; i < size; ++i) out[i] = in[i] ^ uint8_t(flip);
}

void copy_row(const Rows& like, const uint8_t* in, size_t in_step, uint8_t* out, size_t out_step) {
  if (like.element == Element::float64) return copy_words<uint64_t>(in, in_step, out, out_step, like.row_bytes(), 0);
  copy_words(in, in_step, out, out_step, like.row_bytes(), sign_flip(like.element));
}

template <class Number>
void fill_matrix(Product product, const Rows& rows, const PackedRows& columns, Number* out, Coverage coverage) {
  const size_t stride = columns.count();
  const auto copy = [&](const Tile& tile) {
    for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      std::copy_n(tile.row(row), tile.columns.size(), out + row * stride + tile.columns.begin);
    }
    if (coverage == Coverage::all) return;
    for (size_t column = tile.columns.begin; column < std::min(tile.columns.end, tile.rows.begin); ++column) {
      for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
        out[column * stride + row] = Number(tile.row(row)[column - tile.columns.begin]);
      }
    }
  };
  for_each_tile(product, rows, columns, copy, coverage);
}

}  // namespace

PackedRows::PackedRows(const Rows& rows) {
  reshape(rows.element, rows.count, rows.length);
  const size_t strips = divide_up(count_, strip_rows());
  const size_t strip_bytes = words() * kLineBytes;
  auto* row_norms = reinterpret_cast<double*>(bytes_.data() + strips * strip_bytes);
  parallel_for(strips, [&](size_t index) {
    uint8_t* out = bytes_.data() + index * strip_bytes;
    const size_t first = index * strip_rows();
    std::fill_n(out, strip_bytes, 0);
    std::fill_n(row_norms + first, strip_rows(), 0.0);
    for (size_t row = first; row < std::min(first + strip_rows(), count_); ++row, out += word_bytes()) {
      copy_row(rows, rows.row(row), word_bytes(), out, kLineBytes);
      if (element_bytes(element_) == 1) {
        row_norms[row] = sum_bytes(rows.row(row), length_, element_ == Element::int8).squares;
      }
    }
  });
}

void PackedRows::reshape(Element element, size_t count, size_t length) {
  element_ = element;
  count_ = count;
  length_ = length;
  bytes_.clear();
  bytes_.resize(round_up(count, strip_rows()) * (words() * word_bytes() + sizeof(double)));
}

void PackedRows::unpack(size_t index, void* out) const {
  const uint8_t* packed = strip(index / strip_rows()) + index % strip_rows() * word_bytes();
  copy_row({nullptr, element_, 1, length_}, packed, kLineBytes, static_cast<uint8_t*>(out), word_bytes());
}

void for_each_tile(Product product, const Rows& rows, const PackedRows& columns, const TileHandler& handle,
                   Coverage coverage) {
  if (rows.count == 0 || columns.count() == 0) return;
  if (rows.length != columns.length() || rows.length == 0 || rows.element == Element::int8 ||
      element_bytes(rows.element) != element_bytes(columns.element()) ||
      (coverage == Coverage::lower && rows.count != columns.count())) {
    fail("cannot multiply rows of {} and {} numbers of these types", rows.length, columns.length());
  }
  // Equally many bands for each thread, in whole steps of the kernel. The longest of a triangle go first.
  const size_t wanted = round_up(divide_up(rows.count, Tile::kMostRows), size_t(thread_count()));
  const size_t height = round_up(divide_up(rows.count, wanted), size_t{6});
  const size_t bands = divide_up(rows.count, height);
  parallel_for(bands, [&](size_t index) {
    const size_t first = (coverage == Coverage::lower ? bands - 1 - index : index) * height;
    const Range range{first, std::min(first + height, rows.count)};
    multiply_band({product, rows, range, columns, coverage == Coverage::lower ? range.end : columns.count(), handle});
  });
}

void product_matrix(Product product, const Rows& rows, const PackedRows& columns, float* out, Coverage coverage) {
  fill_matrix(product, rows, columns, out, coverage);
}

void product_matrix(Product product, const Rows& rows, const PackedRows& columns, double* out, Coverage coverage) {
  fill_matrix(product, rows, columns, out, coverage);
}

}  // namespace hfm
