#include "hfm/network/graded_pass.h"

#include <algorithm>
#include <numeric>

#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Weights that sum to 1, so that cells near an edge are means too.
PoolAxis as_means(PoolAxis axis) {
  for (std::vector<double>& weights : axis.weights) {
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= sum;
  }
  return axis;
}

}  // namespace

GradedPass::GradedPass(const Layer& layer, Window from, Window wanted) : layer_(layer) {
  const Layer::Bank& bank = layer.banks.front();
  const LayerSettings& settings = layer.settings;
  if (settings.pooling == Pooling::grids) wanted = {0, 0, layer.grids.back(), layer.grids.back()};
  height_ = size_t(wanted.height);
  width_ = size_t(wanted.width);
  const Range rows = bank.rows.pooled_by(wanted.rows(), from.height);
  const Range columns = bank.columns.pooled_by(wanted.columns(), from.width);
  const Shape profile = layer.profiles.front().shape;
  covered_ = {int(columns.begin) - bank.columns.border(), int(rows.begin) - bank.rows.border(),
              int(columns.size()) + profile.width - 1, int(rows.size()) + profile.height - 1};
  reads_ = Window::of(bank.columns.read_by(columns, from.width), bank.rows.read_by(rows, from.height));
  plan_ = {.cell = settings.cell,
           .floor = float(settings.floor),
           .competition = layer.competition(),
           .squares = settings.squares,
           .rows = as_means(bank.rows.pooling(wanted.rows(), from.height)),
           .columns = as_means(bank.columns.pooling(wanted.columns(), from.width))};
  const double cells = bank.filters ? double(rows.size() * columns.size()) : double(height_ * width_ + columns.size());
  require_memory(cells * (settings.planes + 64) * 4, layer.name, "lower its planes or the input's size");
  if (bank.filters) {
    correlation_.emplace(*bank.filters, plan_.competition, int(rows.size()), int(columns.size()));
    pooling_.emplace(plan_.rows, plan_.columns, std::nullopt, correlation_->width);
  } else {
    plan_.filters = &*bank.interleaved;
  }
}

PlaneView GradedPass::covered_cells(const PlaneView& input) const {
  const Shape shape{input.shape.planes, covered_.height, covered_.width};
  if (covered_ == reads_) return {input.data, shape, input.row_stride, input.plane_stride};
  thread_local Buffer<uint8_t> storage;
  uint8_t* out = at_least(storage, shape.cells());
  const int before = reads_.x - covered_.x, after = covered_.width - before - reads_.width;
  for (size_t plane = 0; plane < size_t(shape.planes); ++plane) {
    for (int y = covered_.y; y < covered_.y + covered_.height; ++y) {
      const auto row = size_t(std::clamp(y - reads_.y, 0, reads_.height - 1));
      const uint8_t* const cells = input.data + plane * input.plane_stride + row * input.row_stride;
      out = std::fill_n(out, before, cells[0]);
      out = std::copy_n(cells, reads_.width, out);
      out = std::fill_n(out, after, cells[reads_.width - 1]);
    }
  }
  return PlaneView::of(storage.data(), shape);
}

void GradedPass::round(std::span<const float> means, float gain, uint8_t* output) const {
  // The winner keeps its whole response.
  const LayerSettings& settings = layer_.settings;
  const auto restored = float(1 / (1 - settings.gamma));
  round_to_activities(means, gain * restored * (settings.squares ? restored : 1),
                      int(settings.squares) + int(settings.root), output);
}

void GradedPass::run_on_planes(const PlaneView& input, uint8_t* output, bool divide) const {
  const Correlation& plan = *correlation_;
  const size_t planes = size_t(layer_.settings.planes), cells = height_ * width_;
  thread_local Buffer<int32_t> packed;
  thread_local Buffer<float> storage;
  float* const responses = at_least(storage, planes * (plan.plane_size + cells));
  float* const means = responses + planes * plan.plane_size;
  pack_input(plan, input, 0, 0, packed);
  const int32_t* const packed_planes = packed.data();
  in_shares(plan.spot_groups(), divide,
            [&](Range groups) { correlate_to_planes(plan, packed_planes, groups, responses); });
  in_shares(planes, divide, [&](Range some) {
    pool_reals(*pooling_, responses, {plan.out_stride, plan.plane_size, width_, cells}, some, means);
    round({means + some.begin * cells, some.size() * cells}, 1, output + some.begin * cells);
  });
}

void GradedPass::write_grids(const float* means, uint8_t* output) const {
  const size_t planes = plan_.filters->count, stride = plan_.filters->padded_count;
  std::vector<float> sums(planes);
  for (const int grid : layer_.grids) {
    const size_t side = size_t(grid), joined = width_ / side;
    for (size_t cell = 0; cell < side * side; ++cell, output += planes) {
      std::ranges::fill(sums, 0);
      for (size_t part = 0; part < joined * joined; ++part) {
        const size_t y = cell / side * joined + part / joined, x = cell % side * joined + part % joined;
        std::transform(sums.begin(), sums.end(), means + (y * width_ + x) * stride, sums.begin(), std::plus());
      }
      round(sums, 1 / float(joined * joined), output);
    }
  }
}

void GradedPass::run_interleaved(const PlaneView& input, uint8_t* output, bool divide) const {
  const size_t planes = plan_.filters->count, stride = plan_.filters->padded_count;
  const size_t width = width_, cells = height_ * width;
  thread_local Buffer<float> storage;
  float* const means = at_least(storage, cells * stride);
  in_shares(height_, divide, [&](Range rows) {
    pool_graded(plan_, input, rows, means);
    if (layer_.settings.pooling == Pooling::grids) return;
    Buffer<uint8_t> row(width * stride);
    for (size_t y = rows.begin; y < rows.end; ++y) {
      round({means + y * row.size(), row.size()}, 1, row.data());
      for (size_t plane = 0; plane < planes; ++plane) {
        const uint8_t* __restrict from = row.data() + plane;
        uint8_t* __restrict to = output + plane * cells + y * width;
        for (size_t x = 0; x < width; ++x) to[x] = from[x * stride];
      }
    }
  });
  if (layer_.settings.pooling == Pooling::grids) write_grids(means, output);
}

void GradedPass::run(const PlaneView& input, uint8_t* output, bool divide) const {
  const PlaneView cells = covered_cells(input);
  correlation_ ? run_on_planes(cells, output, divide) : run_interleaved(cells, output, divide);
}

}  // namespace hfm
