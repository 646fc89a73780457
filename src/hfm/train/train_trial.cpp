#include "hfm/train/train_trial.h"

#include <algorithm>

#include "hfm/measure/precision_recall.h"
#include "hfm/parallel/messages.h"
#include "hfm/synth/views.h"

namespace hfm {
namespace {

/// The answers for `count` images that `make` draws, a range at a time. Collective; only rank 0 gets them.
std::vector<Prediction> answers_for(const Context& context, const Model& model, size_t count,
                                    const std::function<Features(Range)>& make) {
  constexpr size_t kBlock = 384;
  std::vector<Prediction> mine, all;
  context.group.together([&] {
    const Range share = context.group.share(count);
    for (size_t begin = share.begin; begin < share.end; begin += kBlock) {
      std::ranges::copy(model.predict(make({begin, std::min(begin + kBlock, share.end)})), std::back_inserter(mine));
    }
  });
  for (const auto& theirs : gather(context.group, std::move(mine))) all.insert(all.end(), theirs.begin(), theirs.end());
  return all;
}

}  // namespace

TrialFindings try_model(const Context& context, const Model& trial, const TrainingImages& training,
                        const std::vector<bool>& held_out, const Clutter& clutter) {
  constexpr size_t kLeastViews = 100, kMostViews = 2000;
  const bool honest = std::ranges::count(held_out, true) > 0;
  std::vector<size_t> tested;
  for (size_t image = 0; image < held_out.size(); ++image) {
    if (held_out[image] || (!honest && tested.size() < kMostViews)) tested.push_back(image);
  }
  const size_t wanted = std::clamp(size_t(trial.recipe.views.count) / 8, kLeastViews, kMostViews);
  std::vector<size_t> shown(round_up(wanted, tested.size()));
  for (size_t view = 0; view < shown.size(); ++view) shown[view] = tested[view % tested.size()];
  const auto is_cut_out = [&](size_t view) { return !training.images[shown[view]].mask.empty(); };

  // Shear and bending stand in for other examples of a class, which these images already are.
  ViewSettings settings = trial.recipe.views;
  settings.shear = settings.elastic = 0;
  const Shape shape = trial.recipe.input.shape();
  const ViewMaker maker(settings, clutter, trial.seed, "trial");
  const auto objects = answers_for(context, trial, shown.size(), [&](Range range) {
    Features pixels =
        maker.views(training.images, shape, std::span(shown).subspan(range.begin, range.size()), range.begin);
    for (size_t view = range.begin; honest && view < std::min(range.end, tested.size()); ++view) {
      if (!is_cut_out(view)) std::ranges::copy(training.images[shown[view]].pixels, pixels.row(view - range.begin));
    }
    return pixels;
  });
  const ViewMaker strange(settings, clutter.is_plain() ? Clutter::synthetic(shape, trial.seed) : clutter, trial.seed,
                          "trial clutter");
  const auto strangers = answers_for(context, trial, shown.size(), [&](Range range) {
    return strange.views({}, shape, std::vector(range.size(), ViewMaker::kEmpty), range.begin);
  });

  TrialFindings findings;
  context.group.on_root([&] {
    std::vector<ScoredAnswer> answers;
    const size_t rounds = shown.size() / tested.size();
    double right = 0;
    for (size_t view = 0; view < shown.size(); ++view) {
      const bool correct = objects[view].label == training.classes[shown[view]];
      answers.push_back({objects[view].score, correct});
      answers.push_back({strangers[view].score, false});
      // Every image counts the same, whether it is judged in many views or once.
      if (correct) right += is_cut_out(view) ? 1 : view < tested.size() ? double(rounds) : 0;
    }
    findings.threshold = precision_recall(std::move(answers), shown.size()).best_threshold();
    if (honest) findings.accuracy = right / double(shown.size());
  });
  context.group.broadcast(&findings, sizeof findings, 0);
  return findings;
}

}  // namespace hfm
