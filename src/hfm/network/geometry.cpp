#include "hfm/network/geometry.h"

#include <cmath>

namespace hfm {

LayerAxis::LayerAxis(const LayerSettings& settings, int profile_size, int inputs, int wanted)
    : pooling_(settings.pooling),
      sigma_(settings.sigma),
      profile_size_(profile_size),
      border_(settings.padded ? profile_size / 2 : 0) {
  if (pooling_ == Pooling::grids) grid_ = settings.grid_sides().back();
  if (pooling_ != Pooling::gaussian && pooling_ != Pooling::max) return;
  whole_pools_only_ = pooling_ == Pooling::max && wanted == 0;
  if (whole_pools_only_) {
    cells_out_ = 1000;
    cells_in_ = std::llround(settings.ratio * 1000);
  } else {
    cells_in_ = std::max(1, simple_cells(inputs));
    cells_out_ = wanted > 0 ? wanted : int64_t(std::ceil(double(cells_in_) / settings.ratio - 1e-9));
  }
  pool_ = settings.pool > 0 ? settings.pool : int(divide_up(cells_in_, cells_out_));
}

int LayerAxis::outputs(int inputs) const {
  const int cells = simple_cells(inputs);
  if (pooling_ == Pooling::global_max || pooling_ == Pooling::grids) return std::min(cells, 1);
  if (whole_pools_only_) return cells < pool_ ? 0 : int((cells - pool_) * cells_out_ / cells_in_) + 1;
  return int(divide_up(cells * cells_out_, cells_in_));
}

Range LayerAxis::span(size_t output, int inputs) const {
  const auto cells = int64_t{simple_cells(inputs)};
  if (pooling_ == Pooling::global_max) return {0, size_t(cells)};
  if (pooling_ == Pooling::grids) {
    // From the middle of the grid's cell before to that of the cell after, and at least one cell.
    const auto middle = [&](int64_t index) {
      return std::clamp<int64_t>(((2 * index + 1) * cells + grid_) / (2 * int64_t{grid_}), 0, cells);
    };
    const int64_t begin = std::min(middle(int64_t(output) - 1), cells - 1);
    return {size_t(begin), size_t(std::max(middle(int64_t(output) + 1), begin + 1))};
  }
  const int64_t whole = int64_t(output) * cells_in_ / cells_out_;
  int64_t begin = whole;
  int64_t end = whole + pool_;
  if (pooling_ == Pooling::gaussian) {
    const double fraction = double(int64_t(output) * cells_in_ % cells_out_) / double(cells_out_);
    const double radius = (6 * sigma_ - 1) / 2 + 1e-9;
    begin = whole + int64_t(std::ceil(fraction - radius));
    end = whole + int64_t(std::floor(fraction + radius)) + 1;
  }
  begin = std::clamp<int64_t>(begin, 0, cells);
  return {size_t(begin), size_t(std::clamp(end, begin, cells))};
}

double LayerAxis::weight(size_t output, size_t cell, int inputs) const {
  if (pooling_ == Pooling::grids) {
    // A cell is shared between the two nearest of the grid, so that a small shift changes little.
    const double place = std::clamp((double(cell) + 0.5) * grid_ / simple_cells(inputs), 0.5, grid_ - 0.5);
    return std::max(1 - std::abs(place - 0.5 - double(output)), 1e-9);
  }
  if (pooling_ != Pooling::gaussian) return 1;
  const double offset = double(int64_t(cell) * cells_out_ - int64_t(output) * cells_in_) / double(cells_out_);
  return std::exp(-offset * offset / (2 * sigma_ * sigma_));
}

Range LayerAxis::pooled_by(Range outputs, int inputs) const {
  const size_t begin = std::min(span(outputs.begin, inputs).begin, size_t(simple_cells(inputs) - 1));
  return {begin, std::max(span(outputs.end - 1, inputs).end, begin + 1)};
}

Range LayerAxis::read_by(Range simple, int inputs) const {
  return {size_t(std::max(0, int(simple.begin) - border_)),
          size_t(std::min(inputs, int(simple.end) - border_ + profile_size_ - 1))};
}

PoolAxis LayerAxis::pooling(Range outputs, int inputs) const {
  const size_t origin = pooled_by(outputs, inputs).begin;
  PoolAxis axis;
  for (size_t output = outputs.begin; output < outputs.end; ++output) {
    const Range cells = span(output, inputs);
    axis.spans.push_back({cells.begin - origin, cells.end - origin});
    if (pooling_ == Pooling::max) continue;
    std::vector<double>& weights = axis.weights.emplace_back();
    for (size_t cell = cells.begin; cell < cells.end; ++cell) weights.push_back(weight(output, cell, inputs));
  }
  return axis;
}

PoolAxis LayerAxis::pooling_at_scale(int inputs, int other_inputs) const {
  // A simple cell belongs to the span if its centre lies in it, with both measured as shares of the image.
  const double inset = (profile_size_ - 1) / 2.0 - border_;
  const auto carried = [&](size_t edge) {
    const double place = (double(edge) + inset) * other_inputs / inputs - inset - 0.5;
    return size_t(std::clamp(int(std::ceil(place - 1e-9)), 0, simple_cells(other_inputs)));
  };
  PoolAxis axis;
  for (size_t output = 0; output < size_t(outputs(inputs)); ++output) {
    const Range cells = span(output, inputs);
    axis.spans.push_back({carried(cells.begin), carried(cells.end)});
  }
  return axis;
}

}  // namespace hfm
