#include "hfm/synth/paperclips.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "hfm/base/random.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

using Point = std::array<double, 3>;
using Wire = std::vector<Point>;

constexpr int kWireSegments = 6;
constexpr double kWireRadius = 0.085;  // the wire fits a ball of radius 1
constexpr double kLargestTilt = 0.15;  // radians above or below the equator

double length_of(const Point& point) { return std::hypot(point[0], point[1], point[2]); }

Wire bent_wire(Random& random) {
  Wire wire = {{0, 0, 0}};
  while (wire.size() <= kWireSegments) {
    Point next = {random.normal(), random.normal(), random.normal()};
    const double length = length_of(next);
    for (size_t axis = 0; axis < 3; ++axis) next[axis] = wire.back()[axis] + next[axis] / length;
    // Corners keep apart, and the whole stays compact, so that every wire fills the frame about as well.
    const auto crowds = [&](const Point& other) {
      return std::hypot(next[0] - other[0], next[1] - other[1], next[2] - other[2]) < 0.55;
    };
    if (length_of(next) < 1.9 && std::ranges::none_of(wire, crowds)) wire.push_back(next);
  }
  double reach = 0;
  for (size_t axis = 0; axis < 3; ++axis) {
    const auto [low, high] = std::ranges::minmax(wire, {}, [&](const Point& point) { return point[axis]; });
    for (Point& point : wire) point[axis] -= (low[axis] + high[axis]) / 2;
  }
  for (const Point& point : wire) reach = std::max(reach, length_of(point));
  for (Point& point : wire) {
    for (double& coordinate : point) coordinate *= (1 - kWireRadius) / reach;
  }
  return wire;
}

Wire turned(Wire wire, double turn, double tilt) {
  for (auto& [x, y, z] : wire) {
    const double depth = z * std::cos(turn) - x * std::sin(turn);
    x = x * std::cos(turn) + z * std::sin(turn);
    z = depth * std::cos(tilt) + y * std::sin(tilt);
    y = y * std::cos(tilt) - depth * std::sin(tilt);
  }
  return wire;
}

/// Draws each segment as a tube with round ends, lit from the upper left; nearer parts hide and outshine farther ones.
Image shaded(const Wire& wire, int side) {
  Image image({1, side, side});
  image.mask.resize(image.pixels.size());
  const double pixel = 2.0 / side;
  for (size_t cell = 0; cell < image.pixels.size(); ++cell) {
    const size_t row = cell / size_t(side), column = cell % size_t(side);
    const double x = (double(column) + 0.5) * pixel - 1, y = (double(row) + 0.5) * pixel - 1;
    double nearest = -2, cover = 0, shade = 0;
    for (size_t i = 0; i + 1 < wire.size(); ++i) {
      const Point &from = wire[i], &to = wire[i + 1];
      const double dx = to[0] - from[0], dy = to[1] - from[1];
      const double along =
          std::clamp(((x - from[0]) * dx + (y - from[1]) * dy) / (dx * dx + dy * dy + 1e-12), 0.0, 1.0);
      const double nx = (x - from[0] - along * dx) / kWireRadius, ny = (y - from[1] - along * dy) / kWireRadius;
      const double off_axis = std::sqrt(nx * nx + ny * ny);
      const double share = std::min(1.0, (1 - off_axis) * kWireRadius / pixel + 0.5);
      if (share <= 0) continue;
      const double nz = std::sqrt(std::max(0.0, 1 - off_axis * off_axis));
      const double depth = from[2] + along * (to[2] - from[2]) + nz * kWireRadius;
      if (depth > nearest) {
        nearest = depth;
        shade = (0.12 + 0.88 * std::clamp(0.85 * nz - 0.37 * (nx + ny), 0.0, 1.0)) * (0.85 + 0.15 * depth);
      }
      cover = std::max(cover, share);
    }
    image.mask[cell] = uint8_t(std::lround(255 * cover));
    image.pixels[cell] = uint8_t(std::lround(255 * cover * std::min(shade, 1.0)));
  }
  return image;
}

}  // namespace

SharedSource paperclips(int objects, int views, int side, uint64_t seed, std::string_view purpose) {
  std::vector<Image> images(size_t(objects) * size_t(views));
  std::vector<std::string> labels(images.size());
  parallel_for(images.size(), [&](size_t index) {
    const size_t object = index / size_t(views);
    Random shape(seed, "paperclip", object), direction(seed, purpose, index);
    const double turn = 2 * std::numbers::pi * (double(index % size_t(views)) + direction.uniform()) / views;
    images[index] = shaded(turned(bent_wire(shape), turn, direction.uniform(-kLargestTilt, kLargestTilt)), side);
    labels[index] = fmt::format("clip{}", object + 1);
  });
  return mapped_source("paperclips", std::move(images), std::move(labels));
}

}  // namespace hfm
