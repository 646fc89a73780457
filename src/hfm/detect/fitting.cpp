#include "hfm/detect/fitting.h"

#include <cmath>

#include "hfm/detect/lessons.h"
#include "hfm/detect/scoring.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kTrialScenes = 60, kPeakSample = 2000;
constexpr double kWindowsInScene = 30;

/// The detector from all the exemplars, and a trial from those that are not held out.
struct DetectorPair {
  Bundle all, trial;
  size_t objects = 0;
  double least_peak = 0;
};

bool any_held_out(const Material& material) { return std::ranges::any_of(material.exemplars, &Exemplar::held_out); }

/// Mostly the user's backgrounds, but also synthetic and plain ones, which scenes may have whatever the user gave.
std::vector<Clutter> backgrounds_for(const DetectorCourse& course) {
  if (course.settings.is_plain()) return {course.clutter};
  const Shape patch = course.network.shape(0);
  std::vector<Image> plain;
  for (const int shade : {0, 0, 64, 128, 192, 255}) {
    std::ranges::fill(plain.emplace_back(Shape{patch.planes, 1, 8 * patch.width}).pixels, uint8_t(shade));
  }
  const Clutter scenes(course.material.backgrounds);
  std::vector<Clutter> all(16, scenes.is_plain() ? course.clutter : scenes);
  if (course.views.clutter == ClutterKind::photographs) std::fill_n(all.begin(), 8, course.clutter);
  if (all.front().is_plain()) return {course.clutter};
  all.emplace_back(std::move(plain));
  all.push_back(Clutter::synthetic(patch, course.seed));
  return all;
}

void save_fit(const LinearFit& fit, Shape window, DetectorPair& pair) {
  save_linear_functions(fit.all, window, pair.all);
  if (!fit.trial.bias.empty()) save_linear_functions(fit.trial, window, pair.trial);
}

/// The thesis's way: the linear functions of a classifier.
DetectorPair fit_to_views(const Context& context, const DetectorCourse& course, const Scanner& scanner) {
  const Material& material = course.material;
  const Shape patch = course.network.shape(0);
  std::vector<size_t> shown =
      balanced_choice(material.exemplar_labels(), size_t(course.views.count), course.seed, "detector views");
  DetectorPair pair{.objects = shown.size()};
  // A single class has nothing else to be told from.
  if (material.labels.size() == 1) shown.resize(2 * shown.size(), ViewMaker::kEmpty);
  Examples examples{scanner.space(int(material.labels.size()))};
  for (const size_t index : shown) {
    examples.labels.push_back(index == ViewMaker::kEmpty ? Examples::kClutter : material.exemplars[index].label);
    examples.held_out.push_back(index != ViewMaker::kEmpty && material.exemplars[index].held_out);
  }
  const ViewMaker maker(course.views, material.backgrounds.empty() ? course.clutter : Clutter(material.backgrounds),
                        course.seed, "detector view");
  examples.read = [&](std::span<const size_t> indices) {
    Features pixels(patch, Encoding::pixel, indices.size());
    parallel_for(indices.size(), [&](size_t row) {
      const size_t item = indices[row];
      if (shown[item] == ViewMaker::kEmpty) return maker.empty(patch, item, pixels.row(row));
      maker.view(resized(material.exemplars[shown[item]].patch(), patch.width, patch.height), item, pixels.row(row));
    });
    return course.network.forward(pixels);
  };
  const size_t trial_cells = any_held_out(material) ? examples.shape.cells() : 0;
  save_fit(fit_linear(context, examples, course.settings.ridge, trial_cells), examples.shape, pair);
  return pair;
}

/// A row for each lesson: its fit in the column of its class, and with `places` the judge's other outputs.
std::vector<float> target_matrix(const Lessons& lessons, size_t classes, bool places) {
  const size_t columns = classes + (places ? size_t{Judge::kPlaceOutputs} : 0);
  std::vector<float> matrix(lessons.targets().size() * columns);
  float* row = matrix.data();
  for (const WindowTarget& target : lessons.targets()) {
    if (target.label != Examples::kClutter) row[target.label] = target.fit();
    if (places) std::ranges::copy(target.place, row + classes);
    row += columns;
  }
  return matrix;
}

/// Means of similar views of the objects, and a sample of the other windows.
Features judge_centres(const Context& context, const Examples& examples, size_t count, uint64_t seed) {
  std::vector<size_t> others = examples.all();
  std::erase_if(others, [&](size_t index) { return examples.labels[index] != Examples::kClutter; });
  Random(seed, "judge's centres").shuffle(others);
  others.resize(std::min(others.size(), count / 10));
  Features centres = choose_centres(context, Centres::cvtu, examples, count - others.size());
  centres.append(examples.gather(context, others));
  return centres;
}

void fit_judge(const Context& context, const DetectorCourse& course, const Lessons& lessons, DetectorPair& pair) {
  const Examples examples = lessons.examples();
  const Examples kept = examples.subset(examples.part(false)), held = examples.subset(examples.part(true));
  const size_t count = std::min(size_t(course.settings.units), examples.size() / 4 + 1);
  // The centres from held-out windows come last, so that the trial can do without them.
  const size_t from_held = count * held.size() / examples.size();
  Features centres = judge_centres(context, kept, count - from_held, course.seed);
  const size_t trial_centres = held.size() > 0 ? centres.rows : 0;
  if (from_held > 0) centres.append(judge_centres(context, held, from_held, course.seed));

  const auto width = float(mean_squared_distance(context, kept));
  const KernelMap map(rows_of(centres), width);
  const LinearFit fit = fit_linear(context, map(examples), course.settings.judge_ridge, trial_centres,
                                   target_matrix(lessons, size_t(examples.classes), true));
  Judge::save(centres, width, fit.all, pair.all);
  if (trial_centres > 0) Judge::save(centres.slice({0, trial_centres}), width, fit.trial, pair.trial);
}

DetectorPair fit_to_scenes(const Context& context, const DetectorCourse& course, const Scanner& scanner,
                           const std::vector<Clutter>& backgrounds) {
  const Material& material = course.material;
  const size_t classes = material.labels.size();
  const FeatureSpace space = scanner.space(int(classes));
  const size_t scenes = std::max<size_t>(divide_up(size_t(course.views.count), TrainingScenes::kObjects), 8);
  require_memory(double(scenes) * kWindowsInScene * double(space.row_bytes() + 4 * classes), "training the detector",
                 "lower views.count or the last layer's size");
  const auto held = size_t(std::ranges::count_if(material.exemplars, &Exemplar::held_out));
  const size_t held_scenes = divide_up(scenes * held, material.exemplars.size()), kept_scenes = scenes - held_scenes;
  const TrainingScenes kept(material, false, course.views, backgrounds, true, course.seed, "training scene");
  Lessons lessons(space);
  const auto fit = [&](size_t trial_cells) {
    return fit_linear(context, lessons.examples(), course.settings.ridge, trial_cells,
                      target_matrix(lessons, classes, false));
  };

  // A first fit, from a part of the scenes, shows the false alarms in the others.
  const size_t first = std::max<size_t>(1, kept_scenes * 3 / 10);
  lessons.add(context, scanner, kept, {0, first}, false, course.seed);
  const Scanner rough = scanner.with(fit(0).all);
  lessons.add(context, rough, kept, {first, kept_scenes}, false, course.seed);
  if (held > 0) {
    const TrainingScenes others(material, true, course.views, backgrounds, true, course.seed, "held-out scene");
    lessons.add(context, rough, others, {0, held_scenes}, true, course.seed);
  }
  const LinearFit functions = fit(held > 0 ? space.shape.cells() : 0);
  const Examples examples = lessons.examples();
  DetectorPair pair{.objects = examples.size() - size_t(std::ranges::count(examples.labels, Examples::kClutter))};
  if (pair.objects == 0) refuse("no training scene holds an object of the right size; lower views.scale");
  save_fit(functions, space.shape, pair);
  if (course.settings.units == 0) return pair;

  fit_judge(context, course, lessons, pair);
  std::vector<float> peaks =
      scanner.with(functions.all).best_responses_to(examples.read(examples.balanced(kPeakSample)));
  std::ranges::sort(peaks);
  // New objects answer far less than those that were learned.
  pair.least_peak = 0.25 * peaks[peaks.size() / 2];
  return pair;
}

PrecisionRecall try_detector(const Context& context, const Detector& detector, const TrainingScenes& scenes,
                             const std::vector<std::string>& labels, Scales scales) {
  const Range share = context.group.share(kTrialScenes);
  std::vector<std::pair<std::vector<Detection>, std::vector<Detection>>> mine(share.size());
  context.group.together([&] {
    parallel_for(mine.size(), [&](size_t index) {
      const Scene scene = scenes.scene(share.begin + index);
      mine[index] = {detector.find(scene.image, scales), scene.objects};
    });
  });
  Scorer scorer({}, labels, labels);
  for (const auto& some : all_gather(context.group, std::move(mine))) {
    for (const auto& [finds, objects] : some) scorer.add(finds, objects);
  }
  return scorer.scores().pooled;
}

/// The best threshold for scenes that are less crowded than the trial's, and so give more false alarms for each object.
double cautious_threshold(PrecisionRecall trial) {
  constexpr double kSparser = 5;
  for (PrecisionRecall::Point& point : trial.curve)
    point.precision /= point.precision + kSparser * (1 - point.precision);
  return trial.best_threshold();
}

}  // namespace

FittedDetector fit_detector(const Context& context, const DetectorCourse& course) {
  const Material& material = course.material;
  const Scanner scanner(course.network, course.settings);
  const std::vector<Clutter> backgrounds = backgrounds_for(course);
  DetectorPair pair = course.settings.is_plain() ? fit_to_views(context, course, scanner)
                                                 : fit_to_scenes(context, course, scanner, backgrounds);

  // With too few images to spare any, the threshold comes from new scenes of those that were learned.
  const bool honest = any_held_out(material);
  Bundle& tried = honest ? pair.trial : pair.all;
  Calibration{double(material.input.width), double(material.input.height), {}, pair.least_peak}.save(tried);
  const Detector detector(course.network, course.settings, tried, int(material.labels.size()));
  const TrainingScenes scenes(material, honest, course.views, backgrounds, false, course.seed, "trial scene");
  const PrecisionRecall curve = try_detector(context, detector, scenes, material.labels, {0.99, 1.01});

  Calibration calibration = material.calibration;
  calibration.least_peak = pair.least_peak;
  calibration.threshold = cautious_threshold(curve);
  calibration.save(pair.all);
  return {std::move(pair.all), pair.objects, honest ? std::optional(curve.average_precision) : std::nullopt};
}

}  // namespace hfm
