#pragma once

#include <vector>

#include "hfm/detect/descriptor.h"
#include "hfm/detect/peaks.h"
#include "hfm/heads/linear.h"

namespace hfm {

/// A shape of window that is tried all over a scene, for the classes that have boxes like it.
struct Anchor {
  double width = 0, height = 0;
  std::vector<int> classes;

  Box box() const { return {0, 0, width, height}; }
};

/// The first stage of a search: a linear function for each class scores all windows. Any thread may use it.
class Proposer {
 public:
  static void save(std::span<const Anchor> anchors, const LinearFunctions& functions, Bundle& bundle);
  static bool is_in(const Bundle& bundle);
  /// Refuses arrays that do not suit the describer. Windows may reach beyond the image by `overhang` of their size.
  Proposer(BoxDescriber describer, const Bundle& bundle, size_t classes, double overhang);

  /// The windows that are worth a closer look, surest first, with this rank's threads. Their number grows with the
  /// image's size and with how many score well. Only anchors within `sizes`, as multiples of the usual side, are tried.
  std::vector<Detection> propose(const Pyramid& pyramid, Shape image, Scales sizes = {0, INFINITY}) const;
  /// A real plane for each class, with its scores for the windows of the first anchor.
  Features responses(const Pyramid& pyramid, Shape image) const;

 private:
  /// The windows of one anchor, which lie one bin apart.
  struct Lattice {
    Box first;
    double step_x = 0, step_y = 0;
    Shape shape;
  };
  /// A class's weights on the bins in bytes, and on the size as they were fitted.
  struct Filter {
    Buffer<int8_t> weights;
    float unit = 0, bias = 0;
    std::vector<float> size_weights;
  };

  size_t run() const;
  Filter rounded_filter(std::span<const float> weights, float bias) const;
  Lattice lattice_of(const Anchor& anchor, Shape image) const;
  /// A plane for each of `classes`.
  Features scores(const Pyramid& pyramid, const Lattice& lattice, Range rows, std::span<const int> classes) const;
  std::vector<Detection> peaks_of(const Pyramid& pyramid, const Anchor& anchor, const Lattice& lattice) const;

  BoxDescriber describer_;
  double overhang_;
  std::vector<Anchor> anchors_;
  std::vector<Filter> filters_;
};

}  // namespace hfm
