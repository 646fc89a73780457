#include "hfm/base/features.h"

#include <algorithm>
#include <new>

#include "hfm/base/memory.h"

namespace hfm {

void* allocate_raw(size_t bytes) {
  constexpr size_t kLine = 64, kHugePage = 2 << 20;
  const size_t alignment = bytes >= 2 * kHugePage ? kHugePage : kLine;
  void* memory = nullptr;
  if (::posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  if (alignment == kHugePage) advise_huge_pages(memory, bytes);
  return memory;
}

void Features::resize(size_t count) {
  rows = count;
  bytes.resize(count * row_bytes());
}

void Features::append(const Features& more) {
  if (rows == 0 && more.shape.cells() > 0) {
    shape = more.shape;
    encoding = more.encoding;
  }
  const size_t first = rows;
  resize(rows + more.rows);
  std::copy(more.bytes.begin(), more.bytes.end(), row(first));
}

Features Features::slice(Range range) const {
  Features part(shape, encoding, range.size());
  std::copy(row(range.begin), row(range.end), part.row(0));
  return part;
}

Features Features::select(std::span<const size_t> indices) const {
  Features chosen(shape, encoding, indices.size());
  for (size_t i = 0; i < indices.size(); ++i) std::copy_n(row(indices[i]), row_bytes(), chosen.row(i));
  return chosen;
}

void Features::values(size_t index, float* out) const {
  if (encoding == Encoding::real) {
    std::copy_n(real_row(index), shape.cells(), out);
    return;
  }
  const auto scale = float(scale_of(encoding));
  std::transform(row(index), row(index + 1), out, [scale](uint8_t cell) { return float(cell) * scale; });
}

}  // namespace hfm
