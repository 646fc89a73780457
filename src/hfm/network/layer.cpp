#include "hfm/network/layer.h"

#include <cmath>
#include <numeric>

#include "hfm/base/error.h"
#include "hfm/network/pixel_input.h"

namespace hfm {

Layer::Layer(std::string layer_name, const LayerSettings& layer_settings, std::vector<Profiles> weights, Stack from,
             int source_layer)
    : name(std::move(layer_name)),
      source(source_layer),
      settings(layer_settings),
      profiles(std::move(weights)),
      input(std::move(from)) {
  // Below this many planes, most vector lanes would idle with planes in them.
  constexpr int kManyPlanes = 24;
  const bool graded = settings.competition == Competition::graded;
  if (graded && (input.encoding == Encoding::real || input.scales.size() > 1)) {
    refuse("{} has a graded competition, so it needs pixels or activities at one scale, which layer {} does not give",
           name, source);
  }
  if (settings.pooling == Pooling::grids) grids = settings.grid_sides();
  const Window largest = scales_read(input).front();
  const int input_planes = reduced_shape(settings, input.shape).planes;
  int planes = 0;
  for (Profiles& bank : profiles) {
    const Shape shape = bank.shape;
    if (bank.count < 1 || shape.cells() == 0 || shape.planes != input_planes) {
      refuse("{} has {} profiles for {} planes, but its input has {}", name, bank.count, shape.planes, input_planes);
    }
    if (settings.padded && (shape.height % 2 == 0 || shape.width % 2 == 0)) {
      refuse("{} is padded, so its profiles need odd sides, not {}×{}", name, shape.width, shape.height);
    }
    if (!settings.padded && (shape.height > largest.height || shape.width > largest.width)) {
      refuse(
          "{} has profiles of {}×{} cells, but its input is only {}×{}; raise input.width and input.height, or "
          "lower {}.size",
          name, shape.width, shape.height, largest.width, largest.height, name);
    }
    Bank& added = banks.emplace_back(Bank{LayerAxis(settings, shape.height, largest.height, settings.height),
                                          LayerAxis(settings, shape.width, largest.width, settings.width), planes});
    if (graded && (bank.count >= kManyPlanes || settings.cell != Cell::linear || settings.squares ||
                   settings.pooling != Pooling::gaussian)) {
      added.interleaved.emplace(shape, bank.weights, bank.bias, input.encoding);
    } else {
      added.filters.emplace(shape, bank.weights, bank.bias, settings.cell, input.encoding, input.bound);
    }
    planes += bank.count;
  }
  if (banks.size() != 1 && (banks.empty() || settings.pooling != Pooling::global_max)) {
    refuse("{} has profiles of {} sizes, which only global-max pooling can join", name, banks.size());
  }
  settings.planes = planes;
  output = output_for(input);
  if (output.shape.cells() == 0) {
    refuse("{}'s input of {}×{} cells is too small for its pooling; raise input.width and input.height", name,
           largest.width, largest.height);
  }
}

std::vector<Window> Layer::scales_read(const Stack& from) const {
  if (settings.shrink > 1) return Stack::of_pixels(reduced_shape(settings, from.shape)).scales;
  if (settings.scales == 1) return from.scales;
  std::vector<Window> pyramid;
  for (int scale = 0; scale < settings.scales; ++scale) {
    const auto shrunk = [scale](int side) { return std::max(1, int(std::lround(side * std::exp2(-scale / 4.0)))); };
    pyramid.push_back({0, 0, shrunk(from.shape.width), shrunk(from.shape.height)});
  }
  return pyramid;
}

Stack Layer::output_for(const Stack& from) const {
  const bool competes = settings.competition != Competition::none;
  const bool within_one = competes || settings.cell == Cell::normalized || settings.cell == Cell::rbf;
  const bool seven_bits =
      settings.pooling == Pooling::max ? within_one : competes && settings.pooling != Pooling::global_max;
  Stack to{.shape = {settings.planes, 0, 0}, .encoding = seven_bits ? Encoding::activity : Encoding::real};
  if (!competes && settings.pooling != Pooling::gaussian) {
    for (const Bank& bank : banks) to.bound = std::max(to.bound, bank.filters->bound);
  }

  // Grids make a vector: grid by grid, then cell by cell, then plane by plane.
  if (!grids.empty()) to.shape.planes *= std::inner_product(grids.begin(), grids.end(), grids.begin(), 0);

  const std::vector<Window> read = scales_read(from);
  const size_t joined = settings.pooling == Pooling::global_max ? read.size()
                        : settings.pooling == Pooling::max      ? std::min(size_t(settings.pool_scales), read.size())
                                                                : 1;
  for (size_t scale = 0; scale + joined <= read.size(); ++scale) {
    const int width = banks.front().columns.outputs(read[scale].width);
    const int height = banks.front().rows.outputs(read[scale].height);
    if (width == 0 || height == 0) break;
    to.scales.push_back({0, to.shape.height, width, height});
    to.shape.height += height;
    to.shape.width = std::max(to.shape.width, width);
  }
  return to;
}

CompetitionRule Layer::competition() const {
  return {settings.competition != Competition::none, float(settings.gamma),
          float((1 - settings.gamma) * settings.theta), settings.competition == Competition::graded};
}

}  // namespace hfm
