#pragma once

#include <functional>
#include <span>

#include "hfm/image/image.h"
#include "hfm/network/network.h"
#include "hfm/synth/box.h"

namespace hfm {

/// A place among the cells of a scene's planes: the top left cell of a window.
struct Spot {
  int x = 0, y = 0;
  bool operator==(const Spot&) const = default;
};

/// How windows of a scene's features stand for patches of its pixels.
class Grid {
 public:
  Grid() = default;
  /// Pooling centres a cell on the first pixel that it stands for. A patch therefore begins on its window's first cell,
  /// unless windows are `centred`, which those that learn from scenes can be.
  Grid(const Network& network, bool centred);

  Shape patch() const { return patch_; }
  Shape window() const { return window_; }
  /// Pixels for each cell.
  double stride_x() const { return stride_x_; }
  double stride_y() const { return stride_y_; }

  /// The patch of a window, which may lie between cells.
  Box box_at(double x, double y) const;
  /// The opposite: where the window lies whose patch has the centre of `box`.
  double x_of(const Box& box) const { return (box.centre_x() - box_at(0, 0).centre_x()) / stride_x_; }
  double y_of(const Box& box) const { return (box.centre_y() - box_at(0, 0).centre_y()) / stride_y_; }

  /// How many windows fit across and down.
  Shape spots(Shape planes) const;
  /// The nearest window that fits.
  Spot nearest(double x, double y, Shape planes) const;
  /// A row for each window.
  Features windows(const Features& planes, std::span<const Spot> spots) const;

 private:
  Shape patch_, window_;
  double stride_x_ = 1, stride_y_ = 1;
  bool centred_ = false;
};

/// Refuses a network whose planes do not keep the places of things.
void check_for_scenes(const Network& network);

/// Calls `work`, with this rank's threads, for tiles of at most `side` cells each way that cover a plane.
void for_each_part(Shape shape, int side, const std::function<void(Window)>& work);

/// The last layer's planes for a scene of any size, computed in tiles of about `tile` pixels each way.
Features scene_features(const Network& network, const Image& scene, int tile);

}  // namespace hfm
