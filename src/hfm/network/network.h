#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/base/features.h"
#include "hfm/network/geometry.h"
#include "hfm/network/layer_settings.h"
#include "hfm/network/profiles.h"

namespace hfm {

struct Layer;
struct Stack;

/// Layers, each of which reads an earlier one. Layer 0 is the pixels. A path ends in a layer that no other reads, and
/// where there are several, their ends are joined into one vector, which counts as the layer after the last.
/// Copies are cheap, and any thread may use one.
class Network {
 public:
  Network() = default;
  explicit Network(Shape input) : input_(input) {}

  /// The weights are rounded to integers, with a scale for each profile: 8 bits over activities, and 16 otherwise.
  /// A layer that is not `padded` takes profiles of any shape, applied only where they fit.
  void add_layer(const LayerSettings& settings, const Profiles& profiles);
  /// The same with a bank of profiles for each of the layer's `sizes`.
  void add_layer(const LayerSettings& settings, std::vector<Profiles> banks);
  /// The first `layers` layers.
  Network first(int layers) const;

  int depth() const { return int(layers_.size()); }
  /// The last layer, or with several paths their joined ends.
  int output_layer() const { return depth() + (path_ends().size() > 1 ? 1 : 0); }
  std::vector<int> path_ends() const;
  /// The layers from the pixels, without them, up to this one.
  std::vector<int> path_to(int layer) const;
  /// The cells in each part of a layer that is weighed as a whole: each grid of each path.
  std::vector<size_t> blocks(int layer) const;
  /// The planes of a layer, for an image of the input's size. Several scales lie one below the other.
  Shape shape(int layer) const;
  /// Where each scale lies in those planes. The cells beside the smaller ones are 0.
  std::vector<Window> scales(int layer) const;
  Encoding encoding(int layer) const;
  /// Refuses a layer that is not there.
  const Layer& layer_at(int layer) const;
  const LayerSettings& settings(int layer) const;
  /// The weights as used, which is after rounding.
  const std::vector<Profiles>& banks(int layer) const;
  const Profiles& profiles(int layer) const { return banks(layer).front(); }

  /// Takes a batch from layer `from` to layer `to`, with this rank's threads.
  Features forward(const Features& input, int from, int to) const;
  Features forward(const Features& pixels) const { return forward(pixels, 0, output_layer()); }
  /// The same, but hands over a few rows at a time while they are in cache, from several threads and in any order.
  void stream(const Features& input, int from, int to,
              const std::function<void(Range rows, const uint8_t* cells)>& take) const;

  /// The planes of a layer for a scene of any size. The layers keep their ratios, so n cells give ⌈n / ratio⌉.
  /// It has no cells if the scene is too small for a layer that is not padded.
  Shape scene_shape(Shape scene, int layer) const;
  /// One window of those planes, as a batch of one row. It computes no more than the window needs, and the cells are
  /// the same however a scene is cut up. Outside `parallel_for`, threads divide the planes.
  Features forward_scene(const uint8_t* pixels, Shape scene, int layer, Window window) const;

  /// Adds `layer1/profiles` and so on.
  void save(Bundle& bundle) const;
  static Network load(const Bundle& bundle, Shape input, const std::vector<LayerSettings>& layers);

 private:
  class Passes;

  bool is_joined(int layer) const { return layer > depth() && layer == output_layer(); }
  Stack scene_stack(Shape scene, int layer) const;

  Shape input_;
  std::vector<std::shared_ptr<const Layer>> layers_;
};

}  // namespace hfm
