#include "hfm/train/train_trial.h"

#include <algorithm>

#include "hfm/synth/views.h"
#include "hfm/train/view_examples.h"

namespace hfm {
namespace {

size_t trial_view_count(const Model& model) {
  constexpr size_t kViewsForOne = 8, kLeast = 100, kMost = 2000;
  return std::clamp(size_t(model.recipe.views.count) / kViewsForOne, kLeast, kMost);
}

/// Shear and bending stand in for other examples of a class, which held-out images already are.
Model without_bending(Model model) {
  model.recipe.views.shear = model.recipe.views.elastic = 0;
  return model;
}

}  // namespace

TestRows test_views(const Model& model, const TrainingImages& training, std::vector<size_t> images,
                    const Clutter& clutter, bool all_in_views) {
  images = within_score_limit(std::move(images), model.labels.size());
  const auto first_in_views = std::stable_partition(
      images.begin(), images.end(), [&](size_t image) { return !all_in_views && training.images[image].mask.empty(); });
  const std::span in_views(first_in_views, images.end());
  ViewPlan plan{.shown = images, .plain = images.size() - in_views.size(), .purpose = "trial"};
  for (size_t count = images.size(); !in_views.empty() && count < trial_view_count(model); count += images.size()) {
    plan.shown.insert(plan.shown.end(), in_views.begin(), in_views.end());
  }
  return {view_examples(without_bending(model), training.images, training.classes, plan, clutter), plan.shown};
}

}  // namespace hfm
