#pragma once

#include <string>
#include <vector>

#include "hfm/base/settings.h"
#include "hfm/kernels/filters.h"

namespace hfm {

enum class ProfileKind { nmfsc, gabor, random, imprint, dots, hmax_gabor, kmeans, gradient };
enum class Competition { winner_takes_most, none, graded };
enum class Pooling { gaussian, max, global_max, none, grids };

/// The settings in `[layer1]`, `[layer2]` and so on.
struct LayerSettings {
  int planes = 32;
  int size = 5;
  ProfileKind profiles = ProfileKind::nmfsc;
  Cell cell = Cell::linear;
  Competition competition = Competition::winner_takes_most;
  double gamma = 0.91, theta = 0.1;
  Pooling pooling = Pooling::gaussian;
  double sigma = 1.2;
  int width = 0, height = 0;
  double ratio = 1;
  bool padded = true;
  double faint = 0;
  int sizes = 1, scales = 1;
  int pool = 0, pool_scales = 1;
  int from = -1, shrink = 1;
  bool gray = false;
  double floor = 1, whitening = 0.5;
  bool squares = false, root = false;
  std::string grids = "1,2,4";

  /// The layer that this one reads, if it is layer `number`.
  int source(int number) const { return from < 0 ? number - 1 : from; }
  bool normalises_patches() const { return cell == Cell::cosine || cell == Cell::pearson; }
  /// The sides in `grids`, rising. Empty if they are not sides that each divide the next.
  std::vector<int> grid_sides() const;

  void declare(Settings& settings);
  /// Refuses settings that contradict each other.
  void check(int number) const;
};

}  // namespace hfm
