#include <limits>

#include "hfm/base/error.h"
#include "hfm/kernels/correlate.h"
#include "hfm/kernels/isa.h"

namespace hfm {
namespace {

// What else the work costs, in multiplications of a vector.
constexpr double kCostOfPacking = 5, kCostOfSlidingPacking = 10, kCostOfResponse = 5, kCostOfCarrying = 3;

/// Vectors either stop at the end of each row, or run on through the padding: whichever wastes fewer lanes.
size_t plain_stride(const Correlation& plan) {
  return std::min(round_up(size_t(plan.width), size_t(vector_lanes())), plan.in_stride);
}

double cost_of(const Correlation& plan, const Cover& cover, size_t strips) {
  const auto lanes = size_t(vector_lanes());
  const auto lead = size_t(plan.filters->shape.height - 1);
  const size_t rows = divide_up(size_t(plan.height), strips);
  const double profiles = plan.filters->count;
  const double packed = double(plan.in_stride * strips * (rows + lead) * cover.packed_planes.size()) / double(lanes);
  const double at_spot = cover.work + profiles * kCostOfResponse;
  if (!cover.slides()) {
    const size_t spots = round_up(divide_up(plain_stride(plan) * rows, lanes), cover.spots_at_once);
    return packed * kCostOfPacking + at_spot * double(spots);
  }
  const auto columns = double(round_up(strips * divide_up(size_t(plan.width), lanes), cover.spots_at_once));
  return packed * kCostOfSlidingPacking + columns * double(rows) * (at_spot + profiles * kCostOfCarrying) +
         columns * double(lead * cover.step_taps) * profiles;
}

/// Picks the cheapest cover, and returns its count of strips: a narrow plane needs several to fill a group of spots.
size_t choose_cover(Correlation& plan) {
  double least = std::numeric_limits<double>::infinity();
  size_t best_strips = 1;
  for (const Cover& cover : plan.filters->covers) {
    for (size_t strips = 1; strips <= (cover.slides() ? cover.spots_at_once : 1); ++strips) {
      const double cost = cost_of(plan, cover, strips);
      if (cost >= least) continue;
      least = cost;
      best_strips = strips;
      plan.cover = &cover;
    }
  }
  return best_strips;
}

void lay_out_plainly(Correlation& plan) {
  plan.out_stride = plain_stride(plan);
  const size_t end = plan.out_stride * size_t(plan.height - 1) + size_t(plan.width);
  for (size_t out = 0; out < end; out += size_t(vector_lanes())) {
    plan.spots.push_back({int32_t(out / plan.out_stride * plan.in_stride + out % plan.out_stride), int32_t(out)});
  }
}

/// In the packed planes, each strip has the rows that lead into it before its own.
void lay_out_strips(Correlation& plan, size_t strips) {
  const auto lanes = size_t(vector_lanes());
  const auto lead = size_t(plan.filters->shape.height - 1);
  plan.out_stride = round_up(size_t(plan.width), lanes);
  for (size_t strip = 0; strip < strips; ++strip) {
    const size_t top = strip * plan.strip_rows;
    for (size_t x = 0; x < plan.out_stride; x += lanes) {
      plan.spots.push_back({int32_t((top + strip * lead) * plan.in_stride + x), int32_t(top * plan.out_stride + x)});
    }
  }
}

void plan_differences(Correlation& plan, size_t strips) {
  const int size = plan.filters->shape.height;
  std::vector<std::vector<std::pair<int, int>>> pairs(static_cast<size_t>(size));
  for (int phase = 0; phase < size; ++phase) pairs[size_t(phase)] = swapped_rows(size, phase);
  for (size_t top = 0; top < strips * plan.strip_rows; top += plan.strip_rows) {
    // Rows before the strip count as zeros, which the row after the input's last holds.
    const auto start = [&](int row) { return int32_t((row < 0 ? plan.in_rows : top + size_t(row)) * plan.in_stride); };
    for (int entered = 0; entered < int(plan.strip_rows) + size - 1; ++entered) {
      const int first = entered - size + 1;
      plan.differences.push_back({start(entered), start(first - 1)});
      for (const auto& [one, other] : pairs[size_t(entered % size)]) {
        plan.differences.push_back({start(first + one), start(first + other)});
      }
    }
  }
}

}  // namespace

Correlation::Correlation(const Filters& used, CompetitionRule rule, int rows, int columns)
    : filters(&used), competition(rule), height(rows), width(columns), in_stride(size_t(width + used.shape.width - 1)) {
  const size_t strips = choose_cover(*this);
  const auto lead = size_t(used.shape.height - 1);
  if (cover->slides()) strip_rows = divide_up(size_t(height), strips);
  const size_t all_rows = cover->slides() ? strips * strip_rows : size_t(height);
  in_rows = all_rows + lead;
  // The last vector of a row or plane reaches past its end, and so does the last of the pooling.
  const size_t bytes_in_vector = 4 * size_t(vector_lanes());
  packed_plane_size = round_up(in_stride * (all_rows + strips * lead) + bytes_in_vector, bytes_in_vector);
  if (packed_plane_size * cover->packed_planes.size() > size_t(INT32_MAX))
    refuse("planes of {}×{} cells are too large", width, height);

  if (cover->slides()) {
    lay_out_strips(*this, strips);
    plan_differences(*this, strips);
  } else {
    lay_out_plainly(*this);
  }
  spots.resize(round_up(spots.size(), cover->spots_at_once), spots.back());
  plane_size = round_up(out_stride * all_rows + bytes_in_vector, bytes_in_vector);
  for (const Cover::Tap& tap : cover->taps) {
    tap_offsets.push_back(
        int32_t(size_t(tap.packed_plane) * packed_plane_size + size_t(tap.y) * in_stride + size_t(tap.x)));
  }
}

}  // namespace hfm
