#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/base/features.h"
#include "hfm/heads/examples.h"
#include "hfm/heads/head_settings.h"
#include "hfm/heads/scores.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// A trained classifier of pixels, activities or real features. Any thread may use it.
class Head {
 public:
  Head(Bundle arrays, int classes) : arrays_(std::move(arrays)), classes_(size_t(classes)) {}
  Head(const Head&) = delete;
  Head& operator=(const Head&) = delete;
  virtual ~Head() = default;

  /// The score of every class, with this rank's threads. A row's depend neither on them nor on the other rows.
  Scores scores(const Features& features) const;
  /// The best class alone, which needs no room for all the scores.
  std::vector<Prediction> predict(const Features& features) const;
  /// The stored vectors with which each row is compared.
  virtual size_t units() const = 0;
  /// What it is made from, all named `head/...`. View-tuned units are `head/units` and `head/labels`.
  const Bundle& arrays() const { return arrays_; }
  size_t classes() const { return classes_; }

 private:
  /// Writes the scores of a few rows, on one thread. They start as the lowest float.
  virtual void score_rows(const Features& rows, Scores& scores) const = 0;
  void for_each_block(const Features& features, const std::function<void(size_t first, const Scores&)>& take) const;

  Bundle arrays_;
  size_t classes_;
};

using SharedHead = std::shared_ptr<const Head>;

struct FittedHead {
  SharedHead head;   ///< From all the examples.
  SharedHead trial;  ///< From those that are not held out; null unless it was asked for.
  Scores held_out;   ///< For the tested examples of a grouping, each from a fit without its group.
};

/// Refuses fewer units than the classes need.
void check_units(const HeadSettings& settings, size_t classes);

/// Fits a head, which every rank gets. Collective. Both heads are null for the kind `none`.
/// A head that `leaves_groups_out` uses `grouping`, and makes no trial.
FittedHead fit_head(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed,
                    bool with_trial = false, const Grouping& grouping = {});

/// Refuses arrays that are missing, or do not suit the features and the number of classes.
SharedHead make_head(Bundle arrays, HeadKind kind, const FeatureSpace& space);

}  // namespace hfm
