#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/base/features.h"
#include "hfm/heads/examples.h"
#include "hfm/heads/head_settings.h"
#include "hfm/parallel/context.h"

namespace hfm {

struct Prediction {
  int label = 0;
  float score = 0;  ///< Higher is surer.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& label& score;
  }
};

/// A trained classifier of pixels, activities or real features. Any thread may use it.
class Head {
 public:
  explicit Head(Bundle arrays) : arrays_(std::move(arrays)) {}
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  virtual ~Head() = default;

  /// With this rank's threads. A row's answer depends neither on them nor on the other rows.
  virtual std::vector<Prediction> predict(const Features& features) const = 0;
  /// The stored vectors with which each row is compared.
  virtual size_t units() const = 0;
  /// What it is made from, all named `head/...`. View-tuned units are `head/units` and `head/labels`.
  const Bundle& arrays() const { return arrays_; }

 private:
  Bundle arrays_;
};

using SharedHead = std::shared_ptr<const Head>;

struct FittedHead {
  SharedHead head;   ///< From all the examples.
  SharedHead trial;  ///< From those that are not held out; null unless it was asked for.
};

/// Refuses fewer units than the classes need.
void check_units(const HeadSettings& settings, size_t classes);

/// Fits a head, which every rank gets. Collective. Both heads are null for the kind `none`.
FittedHead fit_head(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed,
                    bool with_trial = false);

/// Refuses arrays that are missing, or do not suit the features and the number of classes.
SharedHead make_head(Bundle arrays, HeadKind kind, const FeatureSpace& space);

}  // namespace hfm
