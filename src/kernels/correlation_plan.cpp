#include <limits>

#include "base/error.h"
#include "kernels/correlate.h"
#include "kernels/isa.h"

namespace hfm {
namespace {

// What else the work costs, in multiplications of a vector.
constexpr double kCostOfSheet = 6, kCostOfDifference = 4, kCostOfResponse = 3, kCostOfCarrying = 1;

/// Vectors either stop at the end of each row, or run on through the padding: whichever wastes fewer lanes.
size_t plain_stride(const Correlation& plan) {
  return std::min(round_up(size_t(plan.width), size_t(vector_lanes())), plan.in_stride);
}

double cost_of(const Correlation& plan, const Cover& cover, size_t strips) {
  const auto lanes = size_t(vector_lanes());
  const auto lead = size_t(plan.filters->shape.height - 1);
  const size_t rows = divide_up(size_t(plan.height), strips);
  const double profiles = plan.filters->count;
  const double vectors_read = double(plan.in_stride * strips * (rows + lead)) / double(lanes);
  const double packing = vectors_read * kCostOfSheet * double(cover.sheets.size());
  const double at_spot = cover.work + profiles * kCostOfResponse;
  if (!cover.slides()) {
    return packing + at_spot * double(round_up(divide_up(plain_stride(plan) * rows, lanes), plan.spots_at_once));
  }
  const auto spots = double(round_up(strips * divide_up(size_t(plan.width), lanes), plan.spots_at_once));
  return packing + vectors_read * kCostOfDifference * cover.planes / cover.parts +
         spots * double(rows) * (at_spot + profiles * kCostOfCarrying) +
         spots * double(lead) * profiles * (double(cover.step_taps) + kCostOfCarrying);
}

/// Picks the cheapest cover, and returns its count of strips: a narrow plane needs several to fill a group of spots.
size_t choose_cover(Correlation& plan) {
  double least = std::numeric_limits<double>::infinity();
  size_t best_strips = 1;
  for (const Cover& cover : plan.filters->covers) {
    for (size_t strips = 1; strips <= (cover.slides() ? plan.spots_at_once : 1); ++strips) {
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

void lay_out_strips(Correlation& plan, size_t strips) {
  const auto lanes = size_t(vector_lanes());
  const int size = plan.filters->shape.height;
  std::vector<std::vector<std::pair<int, int>>> pairs;
  for (int phase = 0; phase < size; ++phase) pairs.push_back(swapped_rows(size, phase));
  const auto rows_in_strip = int(plan.rows_at_spot) + size - 1;
  plan.out_stride = round_up(size_t(plan.width), lanes);
  for (size_t strip = 0; strip < strips; ++strip) {
    const size_t top = strip * plan.rows_at_spot;
    for (size_t x = 0; x < plan.out_stride; x += lanes) {
      plan.spots.push_back(
          {int32_t(strip * size_t(rows_in_strip) * plan.in_stride + x), int32_t(top * plan.out_stride + x)});
    }
    // Rows before the strip count as zeros, which the row after the input's last holds.
    const auto start_of = [&](int row) { return (row < 0 ? plan.in_rows : top + size_t(row)) * plan.in_stride; };
    for (int entered = 0; entered < rows_in_strip; ++entered) {
      const int first = entered - size + 1;
      const auto row = strip * size_t(rows_in_strip) + size_t(entered);
      plan.differences.push_back({start_of(entered), start_of(first - 1), row * plan.in_stride, 0});
      for (size_t pair = 0; first >= 0 && pair < size_t(size / 2); ++pair) {
        const auto [one, other] = pairs[size_t(entered % size)][pair];
        plan.differences.push_back({start_of(first + one), start_of(first + other), row * plan.in_stride, 1 + pair});
      }
    }
  }
}

}  // namespace

Correlation::Correlation(const Filters& used, Contest held, int rows, int columns)
    : filters(&used),
      contest(held),
      height(rows),
      width(columns),
      in_stride(size_t(width + used.shape.width - 1)),
      spots_at_once(vector_lanes() == 16 ? 4 : 2) {
  const size_t strips = choose_cover(*this);
  const auto lead = size_t(used.shape.height - 1);
  const size_t strip_rows = divide_up(size_t(height), strips);
  in_rows = strips * strip_rows + lead;
  // The last vector of a row or plane reaches past its end, and so does the last of the pooling.
  const size_t bytes_in_vector = 4 * size_t(vector_lanes());
  sheet_size = round_up(in_stride * strips * (strip_rows + lead) + bytes_in_vector, bytes_in_vector);
  if (sheet_size * cover->sheets.size() > size_t(INT32_MAX))
    refuse("planes of {}×{} cells are too large", width, height);

  if (cover->slides()) rows_at_spot = strip_rows;
  cover->slides() ? lay_out_strips(*this, strips) : lay_out_plainly(*this);
  spots.resize(round_up(spots.size(), spots_at_once), spots.back());
  plane_size = round_up(out_stride * strips * strip_rows + bytes_in_vector, bytes_in_vector);
  for (const Cover::Tap& tap : cover->taps) {
    tap_offsets.push_back(int32_t(size_t(tap.sheet) * sheet_size + size_t(tap.y) * in_stride + size_t(tap.x)));
  }
}

}  // namespace hfm
