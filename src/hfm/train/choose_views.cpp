#include "hfm/train/choose_views.h"

#include <algorithm>
#include <cmath>

#include "hfm/heads/kernel_ridge.h"
#include "hfm/train/evidence.h"
#include "hfm/train/view_examples.h"

namespace hfm {
namespace {

/// Tries views of a trial set with the model's head.
class ViewTrials {
 public:
  ViewTrials(const Context& context, Model model, const TrainingImages& training, const Clutter& clutter, size_t most)
      : context_(context),
        model_(std::move(model)),
        training_(training),
        clutter_(clutter),
        set_(training.classes, training.groups, most, model_.seed) {
    model_.labels.resize(set_.classes);
    model_.recipe.head.units = 0;
  }

  const TrialSet& set() const { return set_; }

  /// `runs` views of each image, each with all its symmetric copies.
  std::pair<Examples, Grouping> examples(ViewSettings views, size_t runs) {
    views.count = int(runs * views.copies() * set_.items.size());
    model_.recipe.views = views;
    const ViewPlan plan = plan_with_copies(views, set_.items, set_.labels, model_.seed);
    std::vector<int> labels(training_.classes.size());
    for (size_t place = 0; place < set_.items.size(); ++place) labels[set_.items[place]] = set_.labels[place];
    return {cached_examples(context_, view_examples(model_, training_.images, labels, plan, clutter_)),
            plan.grouping(training_.groups, set_.tested)};
  }

  Losses losses(const std::pair<Examples, Grouping>& views) const {
    return {fit_kernel_ridge(context_, model_.recipe.head, views.first, false, views.second).held_out,
            set_.tested_labels};
  }

  /// Of plain views with some of their copies.
  Losses losses(const std::pair<Examples, Grouping>& all, const std::vector<size_t>& copies) const {
    std::vector<size_t> kept;
    for (size_t first = 0; first < all.first.size(); first += all.second.copies) {
      for (const size_t copy : copies) kept.push_back(first + copy);
    }
    const ViewPlan plan{set_.items, copies.size(), set_.items.size()};
    return losses({all.first.subset(std::move(kept)), plan.grouping(training_.groups, set_.tested)});
  }

 private:
  const Context& context_;
  Model model_;
  const TrainingImages& training_;
  const Clutter& clutter_;
  TrialSet set_;
};

/// Mirrors and half turns are tried first. Quarter turns, which cost twice as much, only where half turns help.
ViewSettings best_symmetries(ViewTrials& trials, const ChoiceSettings& choose, const ViewSettings& given,
                             size_t most_copies) {
  ViewSettings best = given;
  std::optional<Losses> least;
  for (const int turns : {choose.turns ? 2 : given.turns, 4}) {
    if (least && (!choose.turns || best.turns == 1 || most_copies < 4)) break;
    ViewSettings widest = given;
    widest.mirror |= choose.mirror;
    widest.turns = turns;
    const auto all = trials.examples(widest, 1);
    for (const int tried_turns : choose.turns && !least ? std::vector{1, 2} : std::vector{turns}) {
      for (const bool mirror : choose.mirror ? std::vector{false, true} : std::vector{given.mirror}) {
        ViewSettings tried = given;
        tried.mirror = mirror;
        tried.turns = tried_turns;
        if (least && tried.copies() > most_copies) continue;
        std::vector<size_t> copies;
        for (size_t copy = 0; copy < widest.copies(); ++copy) {
          const auto [mirrored, turn] = widest.symmetry(copy);
          if ((mirror || !mirrored) && turn % (360 / tried_turns) == 0) copies.push_back(copy);
        }
        Losses losses = trials.losses(all, copies);
        if (least && !losses.beats(*least)) continue;
        least = std::move(losses);
        best = tried;
      }
    }
  }
  return best;
}

/// At a strength of 1, which suits handwriting, a point moves by about 4% of the image's side.
ViewSettings with_bending(ViewSettings views, double strength, double side) {
  views.shear = 0.25 * strength;
  views.elastic = std::round(0.375 * strength * side) / 10;
  return views;
}

}  // namespace

ViewSettings choose_symmetries(const Context& context, const Model& model, const TrainingImages& training,
                               const Clutter& clutter) {
  constexpr size_t kTrialImages = 400;
  const Recipe& recipe = model.recipe;
  const size_t images = training.images.size();
  // The cost of an exact fit grows with the cube of the views, so only the first copy may pass its usual limit.
  const size_t affordable = std::max(most_exact_rows() / images, std::min<size_t>(most_exact_rows(2) / images, 2));
  const size_t most_copies = recipe.views.count > 0 ? size_t(recipe.views.count) / images : affordable;
  if (!(recipe.choose.mirror || recipe.choose.turns) || most_copies < 2) return recipe.views;
  ViewTrials trials(context, model, training, clutter, kTrialImages);
  return trials.set().is_telling() ? best_symmetries(trials, recipe.choose, recipe.views, most_copies) : recipe.views;
}

ViewSettings choose_distortions(const Context& context, const Model& model, const TrainingImages& training,
                                const Clutter& clutter) {
  // Distortions are tried on this many views, and are worth their cost up to this many plain ones.
  constexpr size_t kTrialViews = 1000, kRunsInTrial = 4, kMostPlainViews = 1000;
  constexpr double kSideOfPreset = 64, kPriorBending = 0.5, kPriorLighting = 1;
  const size_t images = training.images.size();
  ViewSettings views = model.recipe.views;
  bool distorted = views.distorts();
  if (model.recipe.choose.distortions) {
    const double side = std::sqrt(double(model.recipe.input.shape().plane_cells()));
    views.shift = std::round(views.shift * side / kSideOfPreset);
    views.lighting = kPriorLighting;
    std::vector<ViewSettings> others{with_bending(views, 0, side), with_bending(views, 1, side)};
    views = with_bending(views, kPriorBending, side);
    others.emplace_back(views).lighting = 0;
    if (views.turns == 4) others.emplace_back(views).rotate = 45;
    const bool few_of_each = images < 3 * model.labels.size() && 2 * images * views.copies() <= most_exact_rows();
    distorted = views.count > 0 ? size_t(views.count) >= 2 * images * views.copies()
                                : images * views.copies() <= kMostPlainViews || few_of_each;
    ViewTrials trials(context, model, training, clutter, kTrialViews / kRunsInTrial / views.copies());
    if (distorted && trials.set().is_telling()) {
      const auto losses_of = [&](const ViewSettings& tried) {
        return trials.losses(trials.examples(tried, kRunsInTrial));
      };
      Losses least = losses_of(views);
      distorted = !trials.losses(trials.examples(views, 1)).beats(least, 2);
      for (size_t i = 0; distorted && i < others.size(); ++i) {
        Losses losses = losses_of(others[i]);
        if (!losses.beats(least)) continue;
        least = std::move(losses);
        views = others[i];
      }
    }
  }
  if (views.count == 0) views.count = automatic_views_with_copies(views, training.classes, distorted);
  return views;
}

}  // namespace hfm
