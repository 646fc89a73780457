#include "hfm/train/train_network.h"

#include <algorithm>
#include <boost/serialization/map.hpp>
#include <cmath>
#include <numeric>

#include "hfm/base/digest.h"
#include "hfm/extractors/layer_key.h"
#include "hfm/learn/banks.h"
#include "hfm/learn/learn.h"
#include "hfm/model/stage.h"
#include "hfm/network/pixel_input.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/views.h"
#include "hfm/train/input_size.h"

namespace hfm {
namespace {

/// The response below which lies the share `layer.faint` of the sum of the winning responses, over random places.
/// Weighing them by strength keeps blank areas from counting.
double faint_response(const LayerSettings& layer, const Profiles& profiles, const Features& input, uint64_t seed) {
  constexpr size_t kPlaces = 20000;
  const Shape whole = input.shape, patch = profiles.shape;
  if (input.rows == 0 || whole.width < patch.width || whole.height < patch.height) return 0;
  const size_t each = divide_up(kPlaces, input.rows);
  std::vector<float> winners(each * input.rows);
  parallel_for(input.rows, [&](size_t row) {
    Random random(seed, "faint", row);
    std::vector<float> values(whole.cells()), cut(patch.cells());
    input.values(row, values.data());
    for (float& best : std::span(winners).subspan(row * each, each)) {
      const size_t left = random.below(size_t(whole.width - patch.width) + 1);
      const size_t top = random.below(size_t(whole.height - patch.height) + 1);
      auto next = cut.begin();
      for (size_t plane = 0; plane < size_t(patch.planes); ++plane) {
        for (size_t y = top; y < top + size_t(patch.height); ++y) {
          next = std::copy_n(&values[plane * whole.plane_cells() + y * size_t(whole.width) + left], patch.width, next);
        }
      }
      for (int index = 0; index < profiles.count; ++index) {
        const float sum = std::inner_product(cut.begin(), cut.end(), profiles.profile(index), 0.0F);
        best = std::max(best, layer.cell == Cell::abs ? std::abs(sum) : sum);
      }
    }
  });
  std::ranges::sort(winners);
  double left = layer.faint * std::accumulate(winners.begin(), winners.end(), 0.0);
  const auto found = std::ranges::find_if(winners, [&left](float response) { return (left -= response) <= 0; });
  return std::round(double(*found) * 1e4) / 1e4;
}

bool takes_theta_from_input(const LayerSettings& layer) {
  return layer.faint > 0 && layer.competition == Competition::winner_takes_most &&
         (layer.cell == Cell::linear || layer.cell == Cell::abs);
}

/// Collective.
Bundle learn_layer(const Context& context, const Network& below, const LayerSettings& layer, const LearnSettings& learn,
                   const std::function<const Features&()>& views, uint64_t seed) {
  const int number = below.depth() + 1, source = layer.source(number);
  Features input(below.shape(source), below.encoding(source), 0);
  context.group.on_root([&] {
    if (!learns_from_input(layer) && !takes_theta_from_input(layer)) return;
    require_memory(2.0 * learn.images * double(std::max(input.row_bytes(), below.shape(0).cells())),
                   fmt::format("learning layer {}", number), "lower learn.images");
    input = below.forward(views(), 0, source);
  });
  const bool divided = ranks_divide_learning(layer);
  std::vector<Profiles> banks;
  if (divided) {
    broadcast(context.group, input);
    banks = learn_banks(below, layer, learn, input, seed, context.group);
  }
  Bundle learned;
  context.group.on_root([&] {
    if (!divided) banks = learn_banks(below, layer, learn, input, seed);
    for (size_t bank = 0; bank < banks.size(); ++bank) {
      const auto& [count, shape, weights, bias] = banks[bank];
      learned.arrays[std::to_string(bank)] =
          Array::of(weights.data(), {size_t(count), size_t(shape.planes), size_t(shape.height), size_t(shape.width)});
      if (!bias.empty()) learned.arrays["bias"] = Array::of(bias.data(), {bias.size()});
    }
    if (source == 0 && takes_theta_from_input(layer)) input = reduced_pixels(layer, input);
    const double faint = takes_theta_from_input(layer) ? faint_response(layer, banks[0], input, seed) : 0;
    learned.arrays["faint"] = Array::of(&faint, {1});
  });
  broadcast(context.group, learned.arrays);
  return learned;
}

std::vector<Profiles> banks_in(const Bundle& learned, int sizes) {
  std::vector<Profiles> banks;
  for (int bank = 0; bank < sizes; ++bank) {
    const Array& array = learned.array(std::to_string(bank), {0, 0, 0, 0});
    banks.emplace_back(int(array.shape[0]), Shape{int(array.shape[1]), int(array.shape[2]), int(array.shape[3])});
    std::ranges::copy(array.values<float>(), banks.back().weights.begin());
  }
  if (learned.arrays.contains("bias")) {
    const auto bias = learned.array("bias", {0}).values<float>();
    banks.front().bias.assign(bias.begin(), bias.end());
  }
  return banks;
}

}  // namespace

InputSettings resolve_input(const Context& context, const Source& source, InputSettings input) {
  const SurveyedInput surveyed = survey_input(context, source, input);
  input = surveyed.sized(64);
  surveyed.note_size(context, input);
  return input;
}

Network learn_network(const Context& context, const Source& source, std::span<const int> class_of_image, Recipe& recipe,
                      const Clutter& clutter, uint64_t seed, Store* store, const std::string& clutter_key) {
  const bool clean = recipe.learn.views == LearnFrom::clean;
  ViewSettings settings = clean ? recipe.views.clean() : recipe.views;
  settings.count = recipe.learn.images;
  const std::vector<size_t> shown = balanced_choice(class_of_image, size_t(settings.count), seed, "learning");
  std::optional<Features> pixels;
  const auto views = [&]() -> const Features& {
    if (pixels) return *pixels;
    const ViewMaker maker(settings, clean ? Clutter::plain(recipe.input) : clutter, seed, "learning");
    ImageBatch batch = maker.views(source, recipe.input, shown, 0);
    if (batch.pixels.rows == 0 && !batch.unreadable.empty()) {
      refuse("{}: the images could not be read, such as {} ({})", source.name(), source.id(batch.unreadable[0].index),
             batch.unreadable[0].reason);
    }
    return pixels.emplace(std::move(batch.pixels));
  };
  Digest key;
  key.add("profiles")
      .add(store != nullptr ? source.fingerprint() : "")
      .add(shown.data(), shown.size() * sizeof(size_t));
  key.add(settings_key(recipe.input)).add(settings_key(settings)).add(settings_key(recipe.learn));
  key.add(clean ? "" : clutter_key).add(seed);

  Network network(recipe.input.shape());
  for (LayerSettings& layer : recipe.layers) {
    // A layer's profiles do not depend on its own threshold and pooling, so sweeps over those share them.
    LayerSettings learning = layer;
    learning.gamma = learning.theta = learning.sigma = 1;
    const std::string name = key.hex() + layer_key(network, network.depth()) + settings_key(learning);
    const auto learned =
        staged(context, store, name, [&] { return learn_layer(context, network, layer, recipe.learn, views, seed); });
    if (takes_theta_from_input(layer))
      layer.theta = std::max(layer.theta, learned->array("faint", {1}).values<double>()[0]);
    context.group.together([&] { network.add_layer(layer, banks_in(*learned, layer.sizes)); });
  }
  return network;
}

}  // namespace hfm
