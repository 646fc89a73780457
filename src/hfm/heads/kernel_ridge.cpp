#include "hfm/heads/kernel_ridge.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/number_list.h"
#include "hfm/heads/gram.h"
#include "hfm/heads/kernel_map.h"
#include "hfm/heads/leave_out.h"
#include "hfm/heads/normal_equations.h"
#include "hfm/heads/scaler.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

Bundle kernel_arrays(const LinearFunctions& functions, const Features& centres, float width) {
  Bundle bundle = functions.arrays();
  bundle.arrays["head/centres"] = array_of(centres);
  bundle.arrays["head/width"] = Array::of(&width, {1});
  return bundle;
}

/// As a multiple of the Gaussians' mean squared norm. Past some thousands of views it keeps its share of the Gram
/// matrix, or the rounding of that would outweigh it.
double ridge_on_centres(const HeadSettings& settings, size_t views) {
  constexpr double kRidge = 1e-3, kViews = 30000;
  return kRidge * settings.ridge * std::max(1.0, double(views) / kViews);
}

/// The cost of a fit grows with the square of its centres, so they stop growing where classes are many.
size_t automatic_centres(const Examples& examples) {
  constexpr size_t kViewsForCentre = 14, kLeast = 500, kForClass = 4, kMost = 8192, kMostForClasses = 4096;
  const size_t for_classes = kForClass * size_t(examples.classes);
  if (for_classes > kMostForClasses) return kMostForClasses;
  return std::min(std::max({examples.size() / kViewsForCentre, kLeast, for_classes}), kMost);
}

FittedArrays fit_with_trial(const Context& context, const HeadSettings& settings, const Examples& examples, float width,
                            bool with_trial) {
  const Examples kept = examples.subset(examples.part(false)), held = examples.subset(examples.part(true));
  const size_t count = settings.units > 0 ? size_t(settings.units) : automatic_centres(examples);
  const auto views_in = [](const Examples& part) {
    return part.size() - size_t(std::ranges::count(part.labels, Examples::kClutter));
  };
  // The centres from held-out views come last, so that the trial can do without them.
  const size_t from_held = count * views_in(held) / views_in(examples);
  Features centres = choose_centres(context, settings.centres, kept, count - from_held);
  const size_t trial_centres = centres.rows;
  centres.append(choose_centres(context, settings.centres, held, from_held));
  const KernelMap map(rows_of(centres), width);
  const LinearFit fit =
      fit_linear(context, map(examples), ridge_on_centres(settings, examples.size()), with_trial ? trial_centres : 0);
  return {kernel_arrays(fit.all, centres, width),
          with_trial ? kernel_arrays(fit.trial, centres.slice({0, trial_centres}), width) : Bundle()};
}

FittedArrays fit_on_sample(const Context& context, const HeadSettings& settings, const Examples& examples, float width,
                           Grouping grouping) {
  constexpr size_t kCentres = 6144, kCentresForManyClasses = 4096, kManyClasses = 1024;
  const size_t automatic = size_t(examples.classes) > kManyClasses ? kCentresForManyClasses : kCentres;
  grouping.centres = examples.balanced(settings.units > 0 ? size_t(settings.units) : automatic);
  const Features centres = examples.gather(context, grouping.centres);
  const KernelMap map(rows_of(centres), width);
  const Examples mapped = map(examples);
  NormalEquations equations(context, mapped);
  equations.add(mapped.all());
  auto [functions, held_out] = equations.solve_leaving_out(ridge_on_centres(settings, examples.size()), grouping);
  return {kernel_arrays(functions, centres, width), {}, std::move(held_out)};
}

FittedArrays fit_exactly(const Context& context, const HeadSettings& settings, const Examples& examples, float width,
                         const Grouping& grouping) {
  const Group& group = context.group;
  const size_t count = examples.size(), classes = size_t(examples.classes);
  group.together([&] {
    require_memory(double(count) * (4.0 * double(count) + 2.0 * double(examples.row_bytes()) + 20.0 * double(classes)),
                   fmt::format("kernel ridge on {} views of {} features", count, examples.shape.cells()),
                   "lower views.count or head.units");
  });
  const Features centres = examples.gather(context, examples.all());
  const Targets targets(examples);
  LinearFunctions functions{std::vector<float>(classes * count), std::vector<float>(classes, float(targets.base))};
  Scores held_out(grouping.tested.size(), classes);
  arma::fmat kernel = gaussian_gram(context, rows_of(centres), -std::pow(scale_of(centres.encoding), 2) / width);
  group.on_root([&] {
    DualFit fit = solve_dual(std::move(kernel), exact_ridge(settings, grouping.copies), targets, grouping);
    std::ranges::copy(fit.weights, functions.weights.begin());
    held_out = std::move(fit.held_out);
  });
  group.broadcast(functions.weights.data(), functions.weights.size() * sizeof(float), 0);
  group.broadcast(held_out.values.data(), held_out.values.size() * sizeof(float), 0);
  return {kernel_arrays(functions, centres, width), {}, std::move(held_out)};
}

}  // namespace

double exact_ridge(const HeadSettings& settings, size_t copies) {
  constexpr double kRidge = 0.02;
  return kRidge * settings.ridge * double(copies) * (1 - std::exp(-1 / settings.width));
}

Features statistics_sample(const Context& context, const Examples& examples) {
  constexpr size_t kMost = 1000;
  // Floats may be the columns of a table, where a rare value has to be seen.
  constexpr size_t kMostBytesOfFloats = 64 << 20;
  const size_t of_floats = examples.encoding == Encoding::real ? kMostBytesOfFloats / examples.row_bytes() : 0;
  return examples.gather(context, examples.balanced(std::max(kMost, of_floats)));
}

FittedArrays fit_kernel_ridge(const Context& context, const HeadSettings& settings, const Examples& examples,
                              bool with_trial, const Grouping& grouping) {
  const std::vector<double> blend = parse_number_list(settings.blend);
  if (blend.empty() && !settings.blend.empty())
    refuse("head.blend is '{}', but needs numbers, such as 1,1,3", printable(settings.blend));
  const Examples kept = examples.subset(examples.part(false));
  const Bundle scaling = settings.scaling == Scaling::none
                             ? Bundle()
                             : fit_scaler(settings.scaling, blend, examples, statistics_sample(context, kept));
  const Scaler scaler(scaling, examples);
  const Examples scaled = scaler(examples);
  const auto width = float(settings.width * mean_squared_distance(context, scaler(kept)));
  const size_t most_exact = settings.units > 0 ? size_t(settings.units) : most_exact_rows(grouping.copies);
  FittedArrays fitted = !settings.leaves_groups_out()  ? fit_with_trial(context, settings, scaled, width, with_trial)
                        : examples.size() > most_exact ? fit_on_sample(context, settings, scaled, width, grouping)
                                                       : fit_exactly(context, settings, scaled, width, grouping);
  fitted.head.arrays.insert(scaling.arrays.begin(), scaling.arrays.end());
  if (with_trial) fitted.trial.arrays.insert(scaling.arrays.begin(), scaling.arrays.end());
  return fitted;
}

}  // namespace hfm
