#pragma once

#include <span>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/heads/examples.h"
#include "hfm/heads/head_settings.h"

namespace hfm {

/// Centres features, divides each by its spread, and brings each block of them to a length of its own, as far as the
/// scaling asks. Bytes of unit scalings stay bytes, so distances between them are exact. Any thread may use it.
class Scaler {
 public:
  /// From a head's arrays, which must outlive it. It changes nothing if they hold no scaling.
  Scaler(const Bundle& arrays, const FeatureSpace& input);

  bool changes_nothing() const { return means_.empty(); }
  FeatureSpace output_space() const;
  /// With this rank's threads.
  Features operator()(const Features& features) const;
  /// The same examples, scaled as they are read. This scaler must outlive them.
  Examples operator()(const Examples& examples) const;

 private:
  void scale_row(const Features& features, size_t row, std::span<float> values) const;

  FeatureSpace input_;
  std::span<const float> means_, gains_, lengths_;
  std::span<const int32_t> blocks_;
};

/// The arrays of a scaler, from a sample of the features. `weights` are the shares of the space's blocks in a squared
/// distance, and are equal if there are none.
Bundle fit_scaler(Scaling scaling, std::vector<double> weights, const FeatureSpace& space, const Features& sample);

}  // namespace hfm
