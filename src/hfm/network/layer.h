#pragma once

#include <string>
#include <vector>

#include "hfm/kernels/correlate.h"
#include "hfm/network/geometry.h"
#include "hfm/network/layer_settings.h"
#include "hfm/network/profiles.h"

namespace hfm {

/// The planes that enter or leave a layer.
struct Stack {
  Shape shape;
  Encoding encoding = Encoding::pixel;
  double bound = 1;            ///< No cell is larger than this.
  std::vector<Window> scales;  ///< Where each scale lies in the planes.

  static Stack of_pixels(Shape shape) { return {shape, Encoding::pixel, 1, {{0, 0, shape.width, shape.height}}}; }
};

/// What a layer is: its weights, and how it maps planes of any size. LayerPass runs it.
struct Layer {
  /// The profiles of one size.
  struct Bank {
    Filters filters;
    LayerAxis rows, columns;
    int first_plane = 0;
  };

  /// Refuses profiles that do not suit the input. `name` is for messages, such as "layer2".
  Layer(std::string name, const LayerSettings& settings, std::vector<Profiles> profiles, Stack input);

  /// The sizes of the scales that the simple cells read: those of `from`, or a pyramid made from it.
  std::vector<Window> scales_read(const Stack& from) const;
  /// It has no cells if `from` is too small.
  Stack output_for(const Stack& from) const;
  Contest contest() const;

  std::string name;
  LayerSettings settings;
  std::vector<Profiles> profiles;
  std::vector<Bank> banks;
  Stack input, output;
};

}  // namespace hfm
