#include "hfm/detect/grid.h"

#include <cmath>
#include <cstring>

#include "hfm/base/error.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Copies a window of all the planes of one row of features, to a place in another.
void copy_cells(const Features& from, Window window, Features& to, size_t row, Spot place) {
  const size_t cell = cell_bytes(from.encoding), length = size_t(window.width) * cell;
  const size_t in_step = size_t(from.shape.width) * cell, out_step = size_t(to.shape.width) * cell;
  for (size_t plane = 0; plane < size_t(from.shape.planes); ++plane) {
    const uint8_t* in =
        from.row(0) + (plane * size_t(from.shape.height) + size_t(window.y)) * in_step + size_t(window.x) * cell;
    uint8_t* out =
        to.row(row) + (plane * size_t(to.shape.height) + size_t(place.y)) * out_step + size_t(place.x) * cell;
    for (int y = 0; y < window.height; ++y, in += in_step, out += out_step) std::memcpy(out, in, length);
  }
}

}  // namespace

Grid::Grid(const Network& network, bool centred)
    : patch_(network.shape(0)), window_(network.shape(network.depth())), centred_(centred) {
  // Over a vast scene, borders and rounding no longer count.
  constexpr int kVast = 1 << 30;
  const Shape cells = network.scene_shape({patch_.planes, kVast, kVast}, network.depth());
  stride_x_ = double(kVast) / cells.width;
  stride_y_ = double(kVast) / cells.height;
}

Box Grid::box_at(double x, double y) const {
  const auto corner = [&](double cell, double stride) { return cell * stride - (centred_ ? (stride - 1) / 2 : 0); };
  return {corner(x, stride_x_), corner(y, stride_y_), double(patch_.width), double(patch_.height)};
}

Shape Grid::spots(Shape planes) const {
  return {1, std::max(0, planes.height - window_.height + 1), std::max(0, planes.width - window_.width + 1)};
}

Spot Grid::nearest(double x, double y, Shape planes) const {
  const Shape room = spots(planes);
  return {int(std::clamp(std::round(x), 0.0, room.width - 1.0)),
          int(std::clamp(std::round(y), 0.0, room.height - 1.0))};
}

Features Grid::windows(const Features& planes, std::span<const Spot> spots) const {
  Features rows(window_, planes.encoding, spots.size());
  for (size_t row = 0; row < spots.size(); ++row) {
    copy_cells(planes, {spots[row].x, spots[row].y, window_.width, window_.height}, rows, row, {});
  }
  return rows;
}

void check_for_scenes(const Network& network) {
  for (int layer = 1; layer <= network.depth(); ++layer) {
    if (network.settings(layer).scales > 1 || network.settings(layer).pooling == Pooling::global_max) {
      refuse("layer{} pools over the whole image or several scales, so a detector could not tell where an object is",
             layer);
    }
  }
}

void for_each_part(Shape shape, int side, const std::function<void(Window)>& work) {
  const auto across = size_t(divide_up(shape.width, side)), down = size_t(divide_up(shape.height, side));
  parallel_for(across * down, [&](size_t part) {
    const Range columns = share_of(size_t(shape.width), part % across, across);
    const Range rows = share_of(size_t(shape.height), part / across, down);
    work({int(columns.begin), int(rows.begin), int(columns.size()), int(rows.size())});
  });
}

Features scene_features(const Network& network, const Image& scene, int tile) {
  const Shape shape = network.scene_shape(scene.shape, network.depth());
  Features planes(shape, network.encoding(network.depth()), 1);
  const int side = std::max(1, int(int64_t{tile} * shape.width / scene.shape.width));
  for_each_part(shape, side, [&](Window window) {
    const Features part = network.forward_scene(scene.pixels.data(), scene.shape, network.depth(), window);
    copy_cells(part, {0, 0, window.width, window.height}, planes, 0, {window.x, window.y});
  });
  return planes;
}

}  // namespace hfm
