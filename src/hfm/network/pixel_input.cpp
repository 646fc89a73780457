#include "hfm/network/pixel_input.h"

#include <algorithm>
#include <vector>

namespace hfm {
namespace {

/// With the usual sizes as constants, the compiler vectorises the loop.
template <size_t kShrink>
void write_means(const int32_t* __restrict sums, size_t shrink, size_t count, float factor, uint8_t* __restrict out) {
  if (kShrink > 0) shrink = kShrink;
  for (size_t x = 0; x < count; ++x) {
    int32_t sum = 0;
    for (size_t i = 0; i < shrink; ++i) sum += sums[x * shrink + i];
    out[x] = uint8_t(int(float(sum) * factor + 0.5F));  // NOLINT(bugprone-incorrect-roundings): none is negative.
  }
}

}  // namespace

Shape reduced_shape(const LayerSettings& layer, Shape pixels) {
  return {layer.gray ? 1 : pixels.planes, pixels.height / layer.shrink, pixels.width / layer.shrink};
}

PlaneView reduced_pixels(const LayerSettings& layer, const PlaneView& pixels, Buffer<uint8_t>& room) {
  const Shape shape = reduced_shape(layer, pixels.shape);
  if (shape == pixels.shape) return pixels;
  const size_t shrink = size_t(layer.shrink), joined = size_t(pixels.shape.planes / shape.planes);
  const size_t width = size_t(shape.width), columns = width * shrink;
  const auto write = shrink == 1   ? write_means<1>
                     : shrink == 2 ? write_means<2>
                     : shrink == 4 ? write_means<4>
                                   : write_means<0>;
  uint8_t* out = at_least(room, shape.cells());
  std::vector<int32_t> column_sums(columns);
  for (size_t plane = 0; plane < size_t(shape.planes); ++plane) {
    for (size_t y = 0; y < size_t(shape.height); ++y, out += width) {
      int32_t* __restrict sums = column_sums.data();
      std::fill_n(sums, columns, 0);
      for (size_t from = plane; from < plane + joined; ++from) {
        for (size_t row = y * shrink; row < (y + 1) * shrink; ++row) {
          const uint8_t* __restrict cells = pixels.data + from * pixels.plane_stride + row * pixels.row_stride;
          for (size_t x = 0; x < columns; ++x) sums[x] += cells[x];
        }
      }
      write(sums, shrink, width, 1 / float(joined * shrink * shrink), out);
    }
  }
  return PlaneView::of(room.data(), shape);
}

Features reduced_pixels(const LayerSettings& layer, const Features& pixels) {
  Features reduced(reduced_shape(layer, pixels.shape), pixels.encoding, pixels.rows);
  Buffer<uint8_t> room;
  for (size_t row = 0; row < pixels.rows; ++row) {
    const PlaneView view = reduced_pixels(layer, PlaneView::of(pixels.row(row), pixels.shape), room);
    std::copy_n(view.data, reduced.row_bytes(), reduced.row(row));
  }
  return reduced;
}

}  // namespace hfm
