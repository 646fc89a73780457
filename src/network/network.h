#pragma once

#include <memory>
#include <vector>

#include "base/features.h"
#include "io/array.h"
#include "network/layer_settings.h"
#include "network/profiles.h"

namespace hfm {

/// What the threads of a rank divide. The result is the same.
enum class Division { automatic, planes, images };
/// Sets it for this process.
void set_division(Division division);

/// A rectangle of cells.
struct Window {
  int x = 0, y = 0, width = 0, height = 0;
};

class Layer;

/// Layers, one after the other. Layer 0 is the pixels. Copies are cheap, and any thread may use one.
class Network {
 public:
  Network() = default;
  explicit Network(Shape input) : input_(input) {}

  /// The weights are rounded to integers: 8 bits over activities, with a scale for each profile unless they compete,
  /// and 16 bits otherwise. A layer that is not `padded` takes profiles of any shape, applied only where they fit.
  void add_layer(const LayerSettings& settings, const Profiles& profiles);
  /// The first `layers` layers.
  Network first(int layers) const;

  int depth() const { return int(layers_.size()); }
  /// The planes of a layer, for an image of the input's size.
  Shape shape(int layer) const;
  Encoding encoding(int layer) const;
  const LayerSettings& settings(int layer) const;
  /// The weights as used, which is after rounding.
  const Profiles& profiles(int layer) const;

  /// Takes a batch from layer `from` to layer `to`, with this rank's threads.
  Features forward(const Features& input, int from, int to) const;
  Features forward(const Features& pixels) const { return forward(pixels, 0, depth()); }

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
  Shape input_;
  std::vector<std::shared_ptr<const Layer>> layers_;
};

}  // namespace hfm
