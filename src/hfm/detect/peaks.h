#pragma once

#include <span>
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

/// Orders finds by falling score.
void sort_finds(std::vector<Detection>& finds);

/// Takes finds in order, and drops each that overlaps an earlier one by more than `limit` (intersection over union),
/// whatever their labels. So that a part is not found beside its whole, lying mostly within the other counts too.
std::vector<Detection> merged_finds(std::span<const Detection> finds, double limit);

}  // namespace hfm
