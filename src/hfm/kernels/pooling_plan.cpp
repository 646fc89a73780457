#include <algorithm>
#include <climits>
#include <cmath>
#include <numbers>
#include <span>

#include "hfm/kernels/isa.h"
#include "hfm/kernels/pool.h"

namespace hfm {
namespace {

double gauss_norm(double sigma) { return sigma * std::sqrt(2 * std::numbers::pi); }

/// Calls `visit(half, lane, output)` for the outputs of the stretch that begins at `first`.
template <class Visit>
void each_lane(const PoolAxis& columns, size_t first, bool interleaved, Visit visit) {
  const auto lanes = size_t(vector_lanes());
  for (size_t i = 0; i < 2 * lanes && first + i < columns.spans.size(); ++i) {
    if (columns.spans[first + i].size() == 0) continue;
    visit(interleaved ? i % 2 : i / lanes, int(interleaved ? i / 2 : i % lanes), first + i);
  }
}

/// Lane i of a vector reads the pair of inputs 2i further on than lane 0. That is just right for a ratio of 2, or of 1
/// when the outputs are interleaved; any other ratio takes more steps.
BitPooling::Stretch plan_stretch(const PoolAxis& columns, size_t first, bool interleaved) {
  BitPooling::Stretch stretch{.starts = {INT_MAX, INT_MAX}, .interleaved = interleaved};
  each_lane(columns, first, interleaved, [&](size_t half, int lane, size_t output) {
    stretch.starts[half] = std::min(stretch.starts[half], int(columns.spans[output].begin) - 2 * lane);
  });
  if (interleaved) stretch.starts.fill(std::ranges::min(stretch.starts));
  each_lane(columns, first, interleaved, [&](size_t half, int lane, size_t output) {
    const int reach = int(columns.spans[output].end) - 2 * lane - stretch.starts[half];
    stretch.steps = std::max(stretch.steps, divide_up(reach, 2));
  });
  std::ranges::replace(stretch.starts, INT_MAX, 0);
  return stretch;
}

RealPooling::Stretch plan_real_stretch(std::span<const Range> spans, int pitch) {
  int start = INT_MAX;
  int end = INT_MIN;
  for (size_t lane = 0; lane < spans.size(); ++lane) {
    start = std::min(start, int(spans[lane].begin) - pitch * int(lane));
    end = std::max(end, int(spans[lane].end) - pitch * int(lane));
  }
  return {end - start, start, pitch};
}

bool pools_own_neighbours(const PoolAxis& axis) {
  const size_t size = axis.spans.size();
  for (size_t at = 0; at < size; ++at) {
    if (axis.spans[at].begin != std::max<size_t>(at, 1) - 1 || axis.spans[at].end != std::min(at + 2, size))
      return false;
    const std::vector<double>& weights = axis.weights[at];
    if (weights[std::min<size_t>(at, 1)] != 1) return false;
  }
  return size >= 3;
}

/// The arithmetic of the stretches, for each count of bits. The centre weighs 1, and each of its sides `beside`.
void plan_counts(BitPooling& plan, double beside, double row_scale, double column_scale) {
  const auto column = [&](size_t centres, size_t others) {
    return long(centres) * std::lround(row_scale) + long(others) * std::lround(beside * row_scale);
  };
  plan.sum_for_counts.resize(BitPooling::kCountIndices);
  for (size_t index = 0; index < plan.sum_for_counts.size(); ++index) {
    const long sum = column(index / 16 / 3, index / 16 % 3) * std::lround(column_scale) +
                     column(index % 16 / 5, index % 16 % 5) * std::lround(beside * column_scale);
    plan.sum_for_counts[index] = int16_t(sum >> 16);
  }
  plan.has_left.resize(plan.height * plan.width + 4 * size_t(vector_lanes()) + 1);
  std::ranges::fill(plan.has_left, 255);
  for (size_t at = 0; at < plan.has_left.size(); at += plan.width) plan.has_left[at] = 0;
}

void plan_pairs(BitPooling& plan, const PoolAxis& columns, double column_scale) {
  for (size_t output = 0; output < plan.width; ++output) {
    const Range span = columns.spans[output];
    const Range pairs = plan.pair_spans.emplace_back(Range{span.begin / 2, divide_up<size_t>(span.end, 2)});
    const auto weight = [&](size_t x) {
      const bool inside = x >= span.begin && x < span.end;
      return inside ? int32_t(std::lround(columns.weights[output][x - span.begin] * column_scale)) : 0;
    };
    for (size_t pair = pairs.begin; pair < pairs.end; ++pair) {
      plan.pair_weights.push_back(weight(2 * pair) | weight(2 * pair + 1) << 16);
    }
  }
}

void plan_stretches(BitPooling& plan, const PoolAxis& columns, double column_scale) {
  const auto pairs = 2 * size_t(vector_lanes());
  for (size_t first = 0; first < plan.width; first += pairs) {
    const BitPooling::Stretch& stretch =
        plan.stretches.emplace_back(std::min(plan_stretch(columns, first, false), plan_stretch(columns, first, true),
                                             [](auto a, auto b) { return a.steps < b.steps; }));
    plan.margin = std::max(plan.margin, round_up(2 * size_t(stretch.steps) + pairs, pairs));
    const size_t table = plan.column_weights.size();
    plan.column_weights.resize(table + size_t(stretch.steps) * 2 * pairs);
    std::fill(plan.column_weights.begin() + ptrdiff_t(table), plan.column_weights.end(), 0);
    each_lane(columns, first, stretch.interleaved, [&](size_t half, int lane, size_t output) {
      auto reach = size_t(int(columns.spans[output].begin) - 2 * lane - stretch.starts[half]);
      for (const double weight : columns.weights[output]) {
        plan.column_weights[table + (reach / 2 * 2 + half) * pairs + 2 * size_t(lane) + reach % 2] =
            int16_t(std::lround(weight * column_scale));
        ++reach;
      }
    });
  }
}

}  // namespace

BitPooling::BitPooling(const PoolAxis& rows, const PoolAxis& columns, double sigma, int input_width, int planes)
    : height(rows.spans.size()), width(columns.spans.size()), in_width(size_t(input_width)), row_spans(rows.spans) {
  // The scales follow from σ alone: a Gaussian's samples sum to less than its integral plus its peak.
  const double norm = gauss_norm(sigma);
  const double most = norm + 1;
  const double row_scale = 32000 / most;
  headroom = int(std::ceil(1.05 * std::max(most, 2.0) * most / norm / kTanhRange));
  const double column_scale = 65536.0 * 32768 / (kTanhRange * headroom * norm * row_scale);
  for (const std::vector<double>& weights : rows.weights) {
    for (const double weight : weights) row_weights.push_back(int32_t(std::lround(weight * row_scale)) * 0x10001);
  }

  constexpr size_t kSteepRatio = 3;
  if (pools_own_neighbours(rows) && pools_own_neighbours(columns)) {
    plan_counts(*this, rows.weights[0][1], row_scale, column_scale);
  } else if (planes >= 16 && in_width >= kSteepRatio * width) {
    plan_pairs(*this, columns, column_scale);
  } else {
    plan_stretches(*this, columns, column_scale);
  }
}

RealPooling::RealPooling(const PoolAxis& row_axis, const PoolAxis& column_axis, std::optional<double> sigma,
                         int input_width)
    : width(column_axis.spans.size()),
      in_width(size_t(input_width)),
      with_tanh(sigma.has_value()),
      row_spans(row_axis.spans) {
  for (const std::vector<double>& weights : row_axis.weights) {
    for (const double weight : weights) row_weights.push_back(float(weight));
  }
  const auto lanes = size_t(vector_lanes());
  for (size_t first = 0; first < width; first += lanes) {
    const auto spans = std::span(column_axis.spans).subspan(first, std::min(lanes, width - first));
    const Stretch& stretch = stretches.emplace_back(std::min(plan_real_stretch(spans, 1), plan_real_stretch(spans, 2),
                                                             [](auto a, auto b) { return a.steps < b.steps; }));
    margin = std::max(margin, round_up(size_t(stretch.steps) + 2 * lanes, lanes));
    const size_t table = column_weights.size();
    column_weights.resize(table + size_t(stretch.steps) * lanes);
    std::fill(column_weights.begin() + ptrdiff_t(table), column_weights.end(), 0);
    for (size_t lane = 0; lane < spans.size(); ++lane) {
      auto step = size_t(int(spans[lane].begin) - stretch.pitch * int(lane) - stretch.start);
      for (const double weight : column_axis.weights[first + lane]) {
        column_weights[table + step++ * lanes + lane] = float(sigma ? weight / gauss_norm(*sigma) : weight);
      }
    }
  }
}

}  // namespace hfm
