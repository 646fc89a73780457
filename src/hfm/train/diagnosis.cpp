#include "hfm/train/diagnosis.h"

#include <algorithm>

#include "hfm/network/layer.h"

namespace hfm {
namespace {

/// The share of the simple cells along one axis that some output pools.
double pooled_share(const LayerAxis& axis, int inputs) {
  size_t pooled = 0, end = 0;
  for (const Range span : axis.pooling({0, size_t(axis.outputs(inputs))}, inputs).spans) {
    pooled += span.end - std::clamp(end, span.begin, span.end);
    end = span.end;
  }
  return double(pooled) / axis.simple_cells(inputs);
}

}  // namespace

void note_wasted_cells(const Context& context, const Model& model, const Examples& examples) {
  constexpr size_t kSample = 64;
  constexpr double kMost = 0.5, kNearlyAll = 0.9;
  const Network& network = model.network();
  if (model.head_layer() == 0) return;
  for (int number = 1; number <= std::min(model.head_layer(), network.depth()); ++number) {
    const Layer& layer = network.layer_at(number);
    if (!layer.grids.empty()) continue;
    const Window from = layer.scales_read(layer.input).front();
    const double share =
        pooled_share(layer.banks.front().rows, from.height) * pooled_share(layer.banks.front().columns, from.width);
    if (share >= kMost) continue;
    context.note(fmt::format(
        "{0}'s pooling skips {1:.0f}% of its cells, so the model is blind there; raise {0}.{2} or lower {0}.ratio",
        layer.name, 100 * (1 - share), layer.settings.pooling == Pooling::max ? "pool" : "sigma"));
  }

  const Features sample = examples.gather(context, examples.balanced(kSample));
  const size_t cells = sample.shape.cells();
  std::vector<float> first(cells), values(cells);
  std::vector<bool> varies(cells);
  size_t saturated = 0;
  for (size_t row = 0; row < sample.rows; ++row) {
    sample.values(row, (row == 0 ? first : values).data());
    for (size_t i = 0; row > 0 && i < cells; ++i) {
      if (values[i] != first[i]) varies[i] = true;
      saturated += std::abs(values[i] - 1) < 1e-6F ? 1 : 0;
    }
  }
  const double full = double(saturated) / double(cells * (sample.rows - 1));
  const double constant = double(std::ranges::count(varies, false)) / double(cells);
  if (full > kMost) {
    context.note(
        fmt::format("{:.0f}% of the head's features are saturated at 1 and tell little; pool over fewer cells, or "
                    "raise the last layer's gamma or theta",
                    100 * full));
  } else if (constant > kNearlyAll) {
    context.note(fmt::format(
        "{:.0f}% of the head's features are the same for all images; a layer's theta may be too high", 100 * constant));
  }
}

}  // namespace hfm
