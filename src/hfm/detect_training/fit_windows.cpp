#include "hfm/detect_training/fit_windows.h"

#include <algorithm>
#include <numeric>

#include "hfm/detect_training/training_windows.h"
#include "hfm/heads/normal_equations.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The arrays of a detector for each fold, fitted without that fold, and last those that are fitted to everything.
using FoldArrays = std::vector<Bundle>;

/// What suits one kind of training scenes.
struct WindowRecipe {
  BoxTolerance tolerance;
  size_t windows_in_view = 0;
  bool condensed = false;  ///< Whether centres are means of similar windows, or a sample.
  /// As multiples of the mean squared distance between windows, and of the ridge in the settings.
  double rescorer_width = 1, rescorer_ridge = 1, refiner_ridge = 1;
};

/// Real boxes are few, of all shapes, and drawn loosely.
constexpr WindowRecipe kForRealScenes{{0.3, 0.75, 0.35, 0.25, 0.37}, 28, false, 0.7, 1, 1.5};
/// Synthetic ones are exact, of one shape, and never run out, so they can be fitted far more closely.
constexpr WindowRecipe kForSyntheticScenes{{0.45, 0.85, 0.5, 0.135, 0.07}, 24, true, 1.2, 0.1, 0.02};

/// Least squares without each fold, and last with all. The sums over a fold's examples are made once.
std::vector<LinearFunctions> fit_folds(const Context& context, const Examples& examples, const StageExamples& stage,
                                       size_t folds, double ridge) {
  // The last list holds the examples that are never held out.
  std::vector<std::vector<size_t>> members(folds + 1);
  for (size_t index = 0; index < examples.size(); ++index) {
    members[stage.folds[index] < 0 ? folds : std::min(size_t(stage.folds[index]), folds)].push_back(index);
  }
  NormalEquations all(context, examples, stage.targets);
  std::vector<NormalEquations> parts(folds, all);
  all.add(members[folds]);
  for (size_t fold = 0; fold < folds; ++fold) {
    parts[fold].add(members[fold]);
    all += parts[fold];
  }
  std::vector<LinearFunctions> fits;
  for (const NormalEquations& part : parts) {
    fits.push_back((all -= part).solve(ridge));
    all += part;
  }
  fits.push_back(all.solve(ridge));
  return fits;
}

/// A sample of the windows, in which those on objects are the likelier.
std::vector<size_t> centre_sample(const Examples& examples, size_t count, double preference, uint64_t seed) {
  Random random(seed, "centres");
  std::vector<double> keys;
  for (const int label : examples.labels) {
    keys.push_back(-std::log(1 - random.uniform()) / (label == Examples::kClutter ? 1 : preference));
  }
  std::vector<size_t> order = examples.all();
  std::ranges::stable_sort(order, {}, [&](size_t index) { return keys[index]; });
  order.resize(std::min(count, order.size() / 2 + 1));
  return order;
}

/// The mean squared distance between neighbours in a list of rows that is in random order.
float spread_of(const Features& rows) {
  int64_t sum = 0;
  for (size_t row = 1; row < rows.rows; ++row) {
    const auto square = [](int a, int b) { return (a - b) * (a - b); };
    sum += std::inner_product(rows.row(row - 1), rows.row(row), rows.row(row), 0, std::plus(), square);
  }
  return sum > 0 ? float(double(sum) / double(rows.rows - 1) * std::pow(scale_of(rows.encoding), 2)) : 1;
}

class WindowFitter {
 public:
  WindowFitter(const Context& context, const WindowTraining& training)
      : context_(context),
        training_(training),
        recipe_(training.scenes.real_scenes() > 0 ? kForRealScenes : kForSyntheticScenes),
        describer_(training.network, training.plan.layout, kTileSide),
        classes_(training.labels.size()),
        folds_(size_t(training.scenes.folds())) {
    // Every real scene is seen, so long as that leaves each view some windows.
    constexpr size_t kFewestInView = 6;
    const size_t wanted = std::min(training.scenes.real_scenes() * 5 / 4, training.windows / kFewestInView);
    views_ = std::max({training.windows / recipe_.windows_in_view, wanted, size_t{8}});
    const double row = double(describer_.space().row_bytes() + sizeof(float) * classes_);
    const double unknowns = std::max<double>(training.settings.units, double(describer_.space().row_bytes()));
    require_memory(3.5 * double(training.windows) * row + 8 * unknowns * unknowns * double(folds_ + 2),
                   "training the detector", "lower views.count, detector.units or the last layer's planes");
  }

  FittedDetector fit() {
    const std::vector<size_t> class_sizes = training_.scenes.class_sizes();
    add_windows(1, "learning from objects", [&](const TrainingScene& view, double count, Random& random) {
      return initial_windows(view, describer_, training_.plan.anchors, class_sizes, recipe_.tolerance, count, random);
    });
    FittedDetector fitted{.views = stage(kForRefiner).examples.size()};
    if (fitted.views == 0) refuse("no training scene holds an object that can be learned; lower views.scale");
    mine();

    FoldArrays arrays = fitted_arrays(folds_);
    add_kernel_head(kForRescorer, arrays);
    fitted.arrays = std::move(arrays.back());
    arrays.pop_back();
    if (arrays.empty()) arrays.push_back(fitted.arrays);
    windows_.clear();
    calibrate(std::move(arrays), fitted);
    return fitted;
  }

 private:
  template <class Take>
  void add_windows(int round, const std::string& title, Take take) {
    const auto work = [&](size_t number, const TrainingScene& view) {
      Random random(training_.seed, "windows", size_t(round) * views_ + number);
      return take(view, double(training_.windows) / double(views_), random);
    };
    std::ranges::move(map_views<ViewWindows>(context_, title, training_.scenes, {round, views_, training_.flips}, work),
                      std::back_inserter(windows_));
  }

  StageExamples stage(DetectorStage which) const {
    return examples_for(which, windows_, describer_.space(int(classes_)), recipe_.tolerance);
  }

  /// With a proposer and a refiner for each fold. With no `proposer_folds`, all share one proposer.
  FoldArrays fitted_arrays(size_t proposer_folds) const {
    const StageExamples windows = stage(kForProposer);
    const std::vector<LinearFunctions> fits =
        fit_folds(context_, windows.examples, windows, proposer_folds, training_.settings.ridge);
    FoldArrays arrays(folds_ + 1);
    for (size_t fold = 0; fold <= folds_; ++fold) {
      training_.plan.layout.save(arrays[fold]);
      Proposer::save(training_.plan.anchors, fits[std::min(fold, proposer_folds)], arrays[fold]);
    }
    add_kernel_head(kForRefiner, arrays);
    return arrays;
  }

  void add_kernel_head(DetectorStage which, FoldArrays& arrays) const {
    const bool refines = which == kForRefiner;
    const size_t units = divide_up<size_t>(size_t(training_.settings.units), refines ? 2 : 1);
    if (units == 0) return;
    const StageExamples windows = stage(which);
    const auto sample = [&](size_t count, double preference) {
      return windows.examples.gather(context_, centre_sample(windows.examples, count, preference, training_.seed));
    };
    Features centres = sample(units, refines ? 1 : 3);
    const float width = spread_of(centres) * float(refines ? 1 : recipe_.rescorer_width);
    if (recipe_.condensed) {
      constexpr double kClutterOnly = 1e-6;
      const size_t of_clutter = centres.rows / 5;
      Features means = choose_centres(context_, Centres::cvtu, windows.examples, centres.rows - of_clutter);
      means.append(sample(of_clutter, kClutterOnly));
      if (means.rows > 0) centres = std::move(means);
    }
    const KernelMap map(rows_of(centres), width);
    const double ridge = training_.settings.rescorer_ridge * (refines ? recipe_.refiner_ridge : recipe_.rescorer_ridge);
    const std::vector<LinearFunctions> fits = fit_folds(context_, map(windows.examples), windows, folds_, ridge);
    for (size_t fold = 0; fold <= folds_; ++fold) {
      KernelHead::save(centres, width, fits[fold], refines ? WindowDetector::kRefiner : WindowDetector::kRescorer,
                       arrays[fold]);
    }
  }

  /// A view is refined by a head that has not seen its scene, so that its windows are off as they will be in use.
  void mine() {
    std::vector<WindowDetector> first;
    for (const Bundle& arrays : fitted_arrays(0)) {
      first.emplace_back(training_.network, training_.settings, arrays, classes_, kTileSide);
    }
    add_windows(2, "learning from mistakes", [&](const TrainingScene& view, double count, Random& random) {
      return mined_windows(view, describer_, first[view.fold < 0 ? folds_ : size_t(view.fold)], recipe_.tolerance,
                           count, random);
    });
  }

  void calibrate(FoldArrays tested, FittedDetector& fitted) const {
    Calibration calibration = training_.plan.calibration;
    std::vector<Detector> detectors;
    for (Bundle& arrays : tested) {
      calibration.save(arrays);
      detectors.emplace_back(training_.network, training_.settings, std::exchange(arrays, {}), classes_);
    }
    // Synthetic scenes show their objects at the working size.
    const bool real = training_.scenes.real_scenes() > 0;
    const double zoom = std::sqrt(training_.plan.layout.zoom_x * training_.plan.layout.zoom_y);
    const DetectionScores scores = validate(context_, training_.scenes, detectors, training_.labels,
                                            real ? calibration.scales : Scales{0.99 * zoom, 1.01 * zoom});
    choose_thresholds(scores, training_.labels, real ? 1 : kSparserThanSynthetic, calibration);
    if (folds_ > 0) {
      fitted.estimate = DetectorEstimate::of(scores, training_.labels);
    } else {
      // Objects that were learned score far higher than new ones will.
      constexpr double kHighestUntested = 0.4;
      calibration.threshold = std::min(calibration.threshold, kHighestUntested);
      for (double& threshold : calibration.class_thresholds) threshold = std::min(threshold, kHighestUntested);
    }
    calibration.save(fitted.arrays);
  }

  const Context& context_;
  const WindowTraining& training_;
  const WindowRecipe& recipe_;
  BoxDescriber describer_;
  size_t classes_, folds_, views_ = 0;
  std::vector<ViewWindows> windows_;
};

}  // namespace

FittedDetector fit_window_detector(const Context& context, const WindowTraining& training) {
  return WindowFitter(context, training).fit();
}

}  // namespace hfm
