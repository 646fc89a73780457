#include "hfm/detect/descriptor.h"

#include "hfm/detect/grid.h"

namespace hfm {

int WindowLayout::level_of(const Box& box) const {
  return std::clamp(std::ilogb(std::max(1.0, side_of(box) / kLevelSide)), 0, levels - 1);
}

void WindowLayout::save(Bundle& bundle) const {
  put_numbers(bundle, "detector/zoom", {zoom_x, zoom_y});
  put_numbers(bundle, "detector/working-size", {usual_width, usual_height});
  put_numbers(bundle, "detector/trained-scales", {trained.least, trained.most});
  put_numbers(bundle, "detector/bins", {double(rows), double(columns)});
  put_numbers(bundle, "detector/levels", {double(levels)});
  put_numbers(bundle, "detector/box-rules", {clipped ? 1.0 : 0.0, shared_boxes ? 1.0 : 0.0});
}

WindowLayout WindowLayout::load(const Bundle& bundle) {
  const auto zoom = checked_numbers(bundle, "detector/zoom", 2, 1e-6, 1e4);
  const auto size = checked_numbers(bundle, "detector/working-size", 2, 1e-3);
  const auto trained = checked_numbers(bundle, "detector/trained-scales", 2, 1e-3, 1e3);
  const auto bins = checked_numbers(bundle, "detector/bins", 2, 2, 64);
  const auto rules = checked_numbers(bundle, "detector/box-rules", 2, 0, 1);
  return {.zoom_x = zoom[0],
          .zoom_y = zoom[1],
          .usual_width = size[0],
          .usual_height = size[1],
          .trained = {trained[0], trained[1]},
          .rows = int(bins[0]),
          .columns = int(bins[1]),
          .levels = int(checked_numbers(bundle, "detector/levels", 1, 1, 16)[0]),
          .clipped = rules[0] != 0,
          .shared_boxes = rules[1] != 0};
}

Box clipped_to(const Box& box, Shape image) {
  const double left = std::clamp(box.x, 0.0, image.width - 1.0), top = std::clamp(box.y, 0.0, image.height - 1.0);
  return {left, top, std::clamp(box.x + box.width - left, 1.0, image.width - left),
          std::clamp(box.y + box.height - top, 1.0, image.height - top)};
}

BoxDescriber::BoxDescriber(Network network, const WindowLayout& layout, int tile)
    : network_(std::move(network)), layout_(layout), tile_(tile), channels_(pyramid_channels(network_)) {}

double BoxDescriber::bytes_per_pixel() const {
  const Grid grid(network_, false);
  return 4.0 / 3 * double(channels_) / (grid.stride_x() * grid.stride_y());
}

FeatureSpace BoxDescriber::space(int classes) const {
  return {{1, 1, int(pooled_bytes() + kSizeBytes)}, Encoding::activity, classes};
}

void BoxDescriber::pool(const Pyramid& pyramid, const Box& box, Range rows, int columns, uint8_t* out) const {
  const PyramidLevel& level = pyramid[size_t(layout_.level_of(box))];
  const Box at = scaled(box, level.zoom_x, level.zoom_y);
  pool_channels(level.view(),
                {at.y - level.shift_y, at.height / (layout_.rows - 1), int(rows.begin), int(rows.end), level.height},
                {at.x - level.shift_x, at.width / (layout_.columns - 1), 0, columns, level.width}, out);
}

void BoxDescriber::describe_size(const Box& box, uint8_t* out) const {
  constexpr double kStepsInOctave = 32;
  const auto byte = [&](double length) {
    return uint8_t(std::clamp(64.5 + kStepsInOctave * std::log2(length / layout_.usual_side()), 0.0, 127.0));
  };
  std::fill_n(std::fill_n(out, kSizeBytes / 2, byte(box.width)), kSizeBytes / 2, byte(box.height));
}

Features BoxDescriber::describe(const Pyramid& pyramid, std::span<const Box> boxes) const {
  Features rows(space().shape, Encoding::activity, boxes.size());
  for (size_t row = 0; row < rows.rows; ++row) {
    pool(pyramid, boxes[row], {0, size_t(layout_.rows)}, layout_.columns, rows.row(row));
    describe_size(boxes[row], rows.row(row) + pooled_bytes());
  }
  return rows;
}

}  // namespace hfm
