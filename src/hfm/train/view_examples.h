#pragma once

// The views of the training images, as a head sees them.

#include <string>
#include <vector>

#include "hfm/heads/examples.h"
#include "hfm/model/model.h"
#include "hfm/synth/clutter.h"
#include "hfm/train/train_images.h"

namespace hfm {

/// The image that each view shows.
struct ViewPlan {
  std::vector<size_t> shown;  ///< For each run of `copies` views. ViewMaker::kEmpty is clutter alone.
  size_t copies = 0;          ///< A run holds each symmetric copy once. At 0 it is one view, with a random symmetry.
  size_t plain = 0;           ///< The first runs are not distorted.
  std::string purpose = "views";  ///< Keys the random distortions.

  size_t views() const { return shown.size() * std::max(copies, size_t{1}); }
  /// `groups` are those of the images, and `tested` are runs.
  Grouping grouping(const Groups& groups, std::span<const size_t> tested) const;
};

/// For a head with a trial fit: `views.count` views with the classes taking turns, and any patches of clutter alone.
ViewPlan balanced_plan(const Recipe& recipe, std::span<const int> labels, bool has_clutter, uint64_t seed);
/// For leave-group-out: each of `images` as it is, and then up to `views.count`, distorted views of the classes that
/// have the fewest. `labels` are those of `images`.
ViewPlan plan_with_copies(const ViewSettings& views, std::span<const size_t> images, std::span<const int> labels,
                          uint64_t seed);

/// What `views.count` = 0 stands for.
int automatic_views(const Recipe& recipe, std::span<const int> labels, size_t classes);
/// The same for leave-group-out. If not `distorted`, only rare classes get more than their plain views.
int automatic_views_with_copies(const ViewSettings& views, std::span<const int> labels, bool distorted);

/// They are made as they are read, so the images must outlive the result. `labels` are those of the images.
Examples view_examples(const Model& model, std::span<const Image> images, std::span<const int> labels,
                       const ViewPlan& plan, const Clutter& clutter);
/// Computes the rows once if they fit in a moderate amount of memory, through the store if there is one. Collective.
Examples cached_examples(const Context& context, Examples examples, Store* store = nullptr,
                         const std::string& key = "");

}  // namespace hfm
