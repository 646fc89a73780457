#pragma once

#include "hfm/heads/examples.h"
#include "hfm/heads/head_settings.h"
#include "hfm/kernels/products.h"

namespace hfm {

/// Turns features into exp(−squared distance / width) to each of some centres. Any thread may use it.
class KernelMap {
 public:
  /// The width is in the features' values, not their stored bytes.
  KernelMap(const Rows& centres, float width) : centres_(centres), width_(width) {}

  size_t size() const { return centres_.count(); }
  /// Real features, with this rank's threads.
  Features operator()(const Features& features) const;
  /// The same examples, mapped as they are read. This map must outlive them.
  Examples operator()(const Examples& examples) const;

 private:
  PackedRows centres_;
  float width_;
};

/// About `count` centres for the examples' classes; none is clutter. Collective.
Features choose_centres(const Context& context, Centres kind, const Examples& examples, size_t count);
/// Between pairs from a sample of the classes' examples, in the features' values; 1 if they all coincide. Collective.
double mean_squared_distance(const Context& context, const Examples& examples);

}  // namespace hfm
