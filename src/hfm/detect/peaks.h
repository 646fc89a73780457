#pragma once

#include <vector>

#include "hfm/detect/grid.h"

namespace hfm {

/// At each place, the strongest response over all the planes, and its plane.
struct BestResponses {
  Shape shape;
  std::vector<float> values;
  std::vector<int> planes;

  explicit BestResponses(Shape size) : shape(size), values(size.plane_cells()), planes(size.plane_cells()) {}
  /// Takes the responses of the part that begins at `place`.
  void take(const Features& responses, Spot place);
};

struct Peak {
  Spot spot;
  double x = 0, y = 0;  ///< The top of a parabola through its neighbours.
  int plane = 0;
  float value = 0;
};

/// The cells above `threshold` that no cell within ±1 exceeds, row by row. A plateau gives its first cell.
std::vector<Peak> find_peaks(const BestResponses& best, double threshold);

}  // namespace hfm
