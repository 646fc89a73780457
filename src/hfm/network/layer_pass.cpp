#include "hfm/network/layer_pass.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "hfm/base/error.h"
#include "hfm/image/image.h"
#include "hfm/network/pixel_input.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

PlaneView part_of(const PlaneView& whole, Window window, Encoding encoding) {
  return {whole.data + (size_t(window.y) * whole.row_stride + size_t(window.x)) * cell_bytes(encoding),
          {whole.shape.planes, window.height, window.width},
          whole.row_stride,
          whole.plane_stride};
}

}  // namespace

LayerPass::LayerPass(const Layer& layer, const Stack& input)
    : layer_(layer), scales_(layer.scales_read(input)), reads_{0, 0, input.shape.width, input.shape.height} {
  const Stack output = layer.output_for(input);
  shape_ = output.shape;
  if (layer.settings.competition == Competition::graded) {
    graded_.emplace(layer, scales_.front(), Window{0, 0, shape_.width, shape_.height});
    return;
  }
  if (layer.settings.pooling == Pooling::max || layer.settings.pooling == Pooling::global_max) {
    add_maxima_steps(output);
    return;
  }
  for (size_t scale = 0; scale < output.scales.size(); ++scale) {
    const Window place = output.scales[scale];
    add_pooled_step(scale, {0, 0, place.width, place.height}, size_t(place.y) * size_t(shape_.width));
  }
}

LayerPass::LayerPass(const Layer& layer, const Stack& input, Window wanted)
    : layer_(layer), scales_(layer.scales_read(input)), shape_{layer.settings.planes, wanted.height, wanted.width} {
  if (layer.settings.scales > 1 || layer.settings.pooling == Pooling::global_max || !layer.grids.empty()) {
    refuse("{} pools over the whole image or several scales, so it cannot be run over a scene", layer.name);
  }
  const Window from = scales_.front();
  if (layer.settings.competition == Competition::graded) {
    reads_ = graded_.emplace(layer, from, wanted).reads();
  } else {
    add_pooled_step(0, wanted, 0);
    const Layer::Bank& bank = layer.banks.front();
    reads_ = Window::of(bank.columns.read_by(bank.columns.pooled_by(wanted.columns(), from.width), from.width),
                        bank.rows.read_by(bank.rows.pooled_by(wanted.rows(), from.height), from.height));
    scales_ = {{0, 0, reads_.width, reads_.height}};
    steps_.front().top -= reads_.y;
    steps_.front().left -= reads_.x;
  }
  const int shrink = layer.settings.shrink;
  reads_ = {reads_.x * shrink, reads_.y * shrink, reads_.width * shrink, reads_.height * shrink};
}

LayerPass::Step& LayerPass::add_step(const Layer::Bank& bank, size_t scale, Range rows, Range columns) {
  require_memory(double(rows.size()) * double(columns.size()) * (bank.filters->count + bank.filters->shape.planes) * 4,
                 layer_.name, "lower its planes or the input's size");
  return steps_.emplace_back(
      Step{scale, Correlation(*bank.filters, layer_.competition(), int(rows.size()), int(columns.size())),
           int(rows.begin) - bank.rows.border(), int(columns.begin) - bank.columns.border()});
}

void LayerPass::add_pooled_step(size_t scale, Window wanted, size_t place) {
  const Layer::Bank& bank = layer_.banks.front();
  const Window from = scales_[scale];
  Step& step = add_step(bank, scale, bank.rows.pooled_by(wanted.rows(), from.height),
                        bank.columns.pooled_by(wanted.columns(), from.width));
  step.place = place;
  step.width = wanted.width;
  step.height = wanted.height;
  PoolAxis rows = bank.rows.pooling(wanted.rows(), from.height);
  PoolAxis columns = bank.columns.pooling(wanted.columns(), from.width);
  if (layer_.settings.pooling == Pooling::max) {
    step.maxima.push_back({std::move(rows), std::move(columns), place});
  } else if (layer_.settings.pooling == Pooling::gaussian && layer_.competition().enabled) {
    step.bits.emplace(rows, columns, layer_.settings.sigma, step.correlation.width, shape_.planes);
  } else if (layer_.settings.pooling == Pooling::gaussian) {
    step.reals.emplace(rows, columns, layer_.settings.sigma, step.correlation.width);
  }
}

void LayerPass::add_maxima_steps(const Stack& output) {
  for (size_t scale = 0; scale < scales_.size(); ++scale) {
    const Window from = scales_[scale];
    for (const Layer::Bank& bank : layer_.banks) {
      const Range rows{0, size_t(bank.rows.simple_cells(from.height))};
      const Range columns{0, size_t(bank.columns.simple_cells(from.width))};
      if (rows.size() == 0 || columns.size() == 0) continue;
      Step& step = add_step(bank, scale, rows, columns);
      step.place = size_t(bank.first_plane);
      if (layer_.settings.pooling == Pooling::global_max) {
        // Without a competition the kernel keeps the maxima itself.
        if (layer_.competition().enabled) step.maxima.push_back({{{rows}}, {{columns}}, step.place});
        continue;
      }
      const size_t first = scale - std::min(scale, size_t(layer_.settings.pool_scales - 1));
      for (size_t target = first; target <= scale && target < output.scales.size(); ++target) {
        step.maxima.push_back({bank.rows.pooling_at_scale(scales_[target].height, from.height),
                               bank.columns.pooling_at_scale(scales_[target].width, from.width),
                               size_t(output.scales[target].y) * size_t(shape_.width)});
      }
      if (step.maxima.empty()) steps_.pop_back();
    }
  }
}

void LayerPass::run_on_bits(const Step& step, const int32_t* packed_planes, uint8_t* output, bool divide) const {
  const Correlation& plan = step.correlation;
  const auto planes = size_t(shape_.planes);
  thread_local Buffer<uint16_t> storage;
  uint16_t* const bits = at_least(storage, divide_up<size_t>(planes, 16) * plan.plane_size);
  // The competition joins the planes, so threads take bands of rows for it, and planes for the pooling.
  in_shares(plan.spot_groups(), divide, [&](Range groups) { correlate_to_bits(plan, packed_planes, groups, bits); });
  const PoolStrides strides{plan.out_stride, plan.plane_size, size_t(shape_.width), shape_.plane_cells()};
  in_shares(divide_up(planes, kPlanesAtOnce), divide, [&](Range units) {
    pool_bits(*step.bits, bits, strides, {units.begin * kPlanesAtOnce, std::min(units.end * kPlanesAtOnce, planes)},
              output + step.place);
  });
}

void LayerPass::run_on_responses(const Step& step, const int32_t* packed_planes, float* output, bool divide) const {
  const Correlation& plan = step.correlation;
  const size_t blocks = plan.cover->blocks.size();
  if (layer_.settings.pooling == Pooling::global_max && step.maxima.empty()) {
    in_shares(blocks, divide, [&](Range some) { correlate_to_maxima(plan, packed_planes, some, output + step.place); });
    return;
  }
  thread_local Buffer<float> storage;
  float* const responses = at_least(storage, size_t(plan.filters->count) * plan.plane_size);
  in_shares(plan.spot_groups(), divide,
            [&](Range groups) { correlate_to_planes(plan, packed_planes, groups, responses); });
  const PoolStrides strides{plan.out_stride, plan.plane_size, size_t(shape_.width), shape_.plane_cells()};
  in_shares(size_t(plan.filters->count), divide, [&](Range planes) {
    if (step.reals) pool_reals(*step.reals, responses, strides, planes, output + step.place);
    for (const Maxima& maxima : step.maxima) {
      pool_maxima(maxima.rows, maxima.columns, responses, strides, planes, output + maxima.place);
    }
    for (size_t plane = planes.begin; layer_.settings.pooling == Pooling::none && plane < planes.end; ++plane) {
      for (size_t y = 0; y < size_t(step.height); ++y) {
        std::copy_n(responses + plane * strides.in_plane + y * strides.in_row, step.width,
                    output + step.place + plane * strides.out_plane + y * strides.out_row);
      }
    }
  });
}

void LayerPass::run(const PlaneView& input, uint8_t* output, bool divide) const {
  thread_local Buffer<uint8_t> room;
  const PlaneView reduced = reduced_pixels(layer_.settings, input, room);
  graded_ ? graded_->run(reduced, output, divide) : run_steps(reduced, output, divide);
}

void LayerPass::run_steps(const PlaneView& input, uint8_t* output, bool divide) const {
  constexpr float kUnset = -std::numeric_limits<float>::infinity();
  const size_t cells = shape_.cells();
  const bool on_bits = steps_.front().bits.has_value();
  const bool rounded = !on_bits && layer_.output.encoding == Encoding::activity;
  thread_local Buffer<float> storage;
  float* const values = rounded ? at_least(storage, cells) : reinterpret_cast<float*>(output);
  // Maxima build on what is there, and smaller scales leave gaps. Any other step writes every cell.
  const bool preset =
      !on_bits && (steps_.size() > 1 || (!steps_.front().reals && layer_.settings.pooling != Pooling::none));
  if (preset) std::fill_n(values, cells, kUnset);
  if (on_bits && steps_.size() > 1) std::fill_n(output, cells, 0);

  Image image;
  Image smaller;
  if (layer_.settings.scales > 1) {
    image.shape = input.shape;
    image.pixels.assign(input.data, input.data + input.shape.cells());
  }
  thread_local Buffer<int32_t> packed_planes;
  size_t shrunk_to = 0;
  for (const Step& step : steps_) {
    const Window scale = scales_[step.scale];
    PlaneView view = part_of(input, scale, layer_.input.encoding);
    if (layer_.settings.scales > 1 && step.scale > 0) {
      if (std::exchange(shrunk_to, step.scale) != step.scale) smaller = resized(image, scale.width, scale.height);
      view = PlaneView::of(smaller.pixels.data(), smaller.shape);
    }
    pack_input(step.correlation, view, step.top, step.left, packed_planes);
    on_bits ? run_on_bits(step, packed_planes.data(), output, divide)
            : run_on_responses(step, packed_planes.data(), values, divide);
  }

  if (rounded) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the values are not negative, and lround would not vectorise.
    for (size_t i = 0; i < cells; ++i) output[i] = uint8_t(int(std::clamp(values[i], 0.0F, 1.0F) * 127 + 0.5F));
  } else if (preset) {
    for (size_t i = 0; i < cells; ++i) values[i] = values[i] == kUnset ? 0 : values[i];
  }
}

}  // namespace hfm
