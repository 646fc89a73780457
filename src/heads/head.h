#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "base/features.h"
#include "heads/examples.h"
#include "heads/head_settings.h"
#include "io/array.h"
#include "parallel/group.h"

namespace hfm {

struct Prediction {
  int label = 0;
  float score = 0;  ///< Higher is surer.
};

/// A trained classifier of pixels, activities or real features. Any thread may use it.
class Head {
 public:
  Head() = default;
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  virtual ~Head() = default;

  /// With this rank's threads. A row's answer depends neither on them nor on the other rows.
  virtual std::vector<Prediction> predict(const Features& features) const = 0;
  /// The stored vectors with which each row is compared.
  virtual size_t units() const = 0;
  /// Adds arrays named `head/...`.
  virtual void save(Bundle& bundle) const = 0;
};

using SharedHead = std::shared_ptr<const Head>;

struct FittedHead {
  SharedHead head;   ///< From all the examples.
  SharedHead trial;  ///< From those that are not held out; null if none is.
};

/// Fits a head, which every rank gets. Collective. `held_out` is empty, or has a flag for each example.
/// Both heads are null for the kind `none`.
FittedHead fit_head(const Group& group, const HeadSettings& settings, const Examples& examples, uint64_t seed,
                    const std::vector<bool>& held_out = {});

/// Refuses arrays that are missing, or do not suit the features and the number of classes.
SharedHead load_head(const Bundle& bundle, HeadKind kind, Shape shape, Encoding encoding, int classes);

}  // namespace hfm
