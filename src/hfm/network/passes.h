#pragma once

#include <algorithm>
#include <vector>

#include "hfm/network/layer_pass.h"
#include "hfm/network/network.h"

namespace hfm {

/// Takes one image through some layers. What lies between them stays in cache.
class Network::Passes {
 public:
  Passes(const Network& network, const Features& input, int from, int to) {
    const std::vector<int> ends = network.is_joined(to) ? network.path_ends() : std::vector{to};
    if (input.shape != network.shape(from) || input.encoding != network.encoding(from)) {
      fail("these planes are not those of layer {}", from);
    }
    std::vector<int> needed;
    for (const int end : ends) {
      const std::vector<int> path = network.path_to(end);
      const auto start = std::ranges::find(path, from);
      if (from > 0 && start == path.end()) fail("layer {} does not follow from layer {}", end, from);
      needed.insert(needed.end(), from > 0 ? start + 1 : path.begin(), path.end());
    }
    for (int number = from + 1; number <= network.depth(); ++number) {
      if (std::ranges::count(needed, number) == 0) continue;
      const Layer& layer = network.layer_at(number);
      add(layer, number, LayerPass(layer, layer.input), std::ranges::count(ends, number) > 0);
    }
  }

  /// For a window of the last of these layers. Each one's window follows from what the next reads.
  Passes(const Network& network, Shape scene, int last, Window& window) {
    const std::vector<int> path = network.path_to(last);
    std::vector<LayerPass> backwards;
    for (size_t step = path.size(); step-- > 0;) {
      const Layer& layer = network.layer_at(path[step]);
      window = backwards.emplace_back(layer, network.scene_stack(scene, layer.source), window).reads();
    }
    for (size_t step = 0; step < path.size(); ++step) {
      add(network.layer_at(path[step]), path[step], std::move(backwards[path.size() - 1 - step]), path[step] == last);
    }
  }

  void run(const PlaneView& input, uint8_t* output, bool divide) const {
    thread_local Buffer<uint8_t> storage;
    uint8_t* const between = at_least(storage, bytes_between_);
    for (const Step& step : steps_) {
      const Step* const source = step.source < steps_.size() ? &steps_[step.source] : nullptr;
      step.pass.run(source != nullptr ? PlaneView::of(between + source->place, source->pass.output_shape()) : input,
                    (step.is_output ? output : between) + step.place, divide);
    }
  }

 private:
  struct Step {
    LayerPass pass;
    int number;
    size_t source;  ///< The step that it reads. Past the last, that is the input.
    bool is_output;
    size_t place;
  };

  void add(const Layer& layer, int number, LayerPass pass, bool is_output) {
    const auto source = std::ranges::find(steps_, layer.source, &Step::number);
    const size_t bytes = pass.output_shape().cells() * cell_bytes(layer.output.encoding);
    size_t& used = is_output ? bytes_out_ : bytes_between_;
    steps_.push_back({std::move(pass), number, source == steps_.end() ? SIZE_MAX : size_t(source - steps_.begin()),
                      is_output, used});
    // The kernels read whole vectors.
    used += is_output ? bytes : round_up<size_t>(bytes, 64) + 256;
  }

  std::vector<Step> steps_;
  size_t bytes_between_ = 0, bytes_out_ = 0;
};

}  // namespace hfm
