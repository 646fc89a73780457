#include "hfm/detect_training/fit_peaks.h"

#include "hfm/detect_training/synthetic_scenes.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The thesis's scores have no fixed range, so the threshold is that of the best F1 as it stands.
double sparse_scene_threshold(PrecisionRecall ranking) {
  for (PrecisionRecall::Point& point : ranking.curve) {
    point.precision /= point.precision + kSparserThanSynthetic * (1 - point.precision);
  }
  return ranking.best_threshold();
}

}  // namespace

FittedDetector fit_peak_detector(const Context& context, const Network& network, const DetectorSettings& settings,
                                 const ExemplarSet& set, const ViewSettings& views, const Clutter& clutter,
                                 uint64_t seed) {
  const Shape patch = network.shape(0);
  const size_t classes = set.labels.size();
  std::vector<size_t> shown = balanced_choice(set.exemplar_labels(), size_t(views.count), seed, "detector views");
  FittedDetector fitted{.views = shown.size()};
  // A single class has nothing else to be told from.
  if (classes == 1) shown.resize(2 * shown.size(), ViewMaker::kEmpty);
  Examples examples{Scanner(network, settings).space(int(classes))};
  for (const size_t index : shown) {
    examples.labels.push_back(index == ViewMaker::kEmpty ? Examples::kClutter : set.exemplars[index].label);
    examples.held_out.push_back(index != ViewMaker::kEmpty && set.exemplars[index].held_out);
  }
  const ViewMaker maker(views, set.backgrounds.empty() ? clutter : Clutter(set.backgrounds), seed, "detector view");
  examples.read = [&](std::span<const size_t> indices) {
    Features pixels(patch, Encoding::pixel, indices.size());
    parallel_for(indices.size(), [&](size_t row) {
      const size_t item = indices[row];
      if (shown[item] == ViewMaker::kEmpty) return maker.empty(patch, item, pixels.row(row));
      maker.view(resized(set.exemplars[shown[item]].patch(), patch.width, patch.height), item, pixels.row(row));
    });
    return network.forward(pixels);
  };
  const bool has_holdout = set.held_out() > 0;
  const LinearFit fit = fit_linear(context, examples, settings.ridge, has_holdout ? examples.shape.cells() : 0);

  Bundle trial;
  PeakDetector::save(has_holdout ? fit.trial : fit.all, examples.shape, trial);
  Calibration{double(patch.width), double(patch.height)}.save(trial);
  const Detector detector(network, settings, trial, classes);
  const SyntheticScenes scenes(set, views, {clutter}, seed);
  const DetectionScores scores = validate(context, scenes, {&detector, 1}, set.labels, {0.99, 1.01});

  Calibration calibration = set.calibration;
  calibration.threshold = sparse_scene_threshold(scores.pooled);
  calibration.save(fitted.arrays);
  PeakDetector::save(fit.all, examples.shape, fitted.arrays);
  if (has_holdout) fitted.estimate = DetectorEstimate::of(scores, set.labels);
  return fitted;
}

}  // namespace hfm
