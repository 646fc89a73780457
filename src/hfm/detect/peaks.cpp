#include "hfm/detect/peaks.h"

#include <cmath>

namespace hfm {
namespace {

/// Whether the cell and all equal ones that are joined to it have no higher neighbour. It marks them as `seen`.
bool is_local_maximum(const BestResponses& best, Spot start, std::vector<bool>& seen) {
  const int width = best.shape.width, height = best.shape.height;
  const auto place = [width](int x, int y) { return size_t(y) * size_t(width) + size_t(x); };
  const float level = best.values[place(start.x, start.y)];
  seen[place(start.x, start.y)] = true;
  bool highest = true;
  std::vector<Spot> waiting;
  for (Spot spot = start;; spot = waiting.back(), waiting.pop_back()) {
    for (int y = std::max(spot.y - 1, 0); y <= std::min(spot.y + 1, height - 1); ++y) {
      for (int x = std::max(spot.x - 1, 0); x <= std::min(spot.x + 1, width - 1); ++x) {
        const float value = best.values[place(x, y)];
        highest &= value <= level;
        if (value != level || seen[place(x, y)]) continue;
        seen[place(x, y)] = true;
        waiting.push_back({x, y});
      }
    }
    if (waiting.empty()) return highest;
  }
}

double parabola_top(float before, float top, float after) {
  const double curvature = 2.0 * top - before - after;
  return curvature > 0 ? (after - before) / (2 * curvature) : 0;
}

}  // namespace

void BestResponses::take(const Features& responses, Spot place) {
  const Shape window = responses.shape;
  for (int plane = 0; plane < responses.shape.planes; ++plane) {
    for (int y = 0; y < window.height; ++y) {
      const float* in =
          responses.real_row(0) + size_t(plane) * responses.shape.plane_cells() + size_t(y) * size_t(window.width);
      const size_t first = size_t(place.y + y) * size_t(shape.width) + size_t(place.x);
      float* __restrict value = values.data() + first;
      int* __restrict winner = planes.data() + first;
      if (plane == 0) std::copy_n(in, window.width, value);
      for (int x = 0; x < window.width; ++x) {
        winner[x] += (plane - winner[x]) & -int(in[x] > value[x]);
        value[x] = std::max(in[x], value[x]);
      }
    }
  }
}

std::vector<Peak> find_peaks(const BestResponses& best, double threshold) {
  const int width = best.shape.width, height = best.shape.height;
  std::vector<Peak> peaks;
  std::vector<bool> seen(best.values.size());
  size_t cell = 0;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x, ++cell) {
      const float* value = &best.values[cell];
      const bool across = x > 0 && x + 1 < width, down = y > 0 && y + 1 < height;
      if (!(*value > threshold) || (across && std::max(value[-1], value[1]) > *value)) continue;
      if (seen[cell] || !is_local_maximum(best, {x, y}, seen)) continue;
      peaks.push_back({{x, y},
                       x + (across ? parabola_top(value[-1], *value, value[1]) : 0),
                       y + (down ? parabola_top(value[-width], *value, value[width]) : 0),
                       best.planes[cell],
                       *value});
    }
  }
  return peaks;
}

}  // namespace hfm
