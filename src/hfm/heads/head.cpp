#include "hfm/heads/head.h"

#include <algorithm>
#include <limits>

#include "hfm/heads/condensed.h"
#include "hfm/heads/discriminant.h"
#include "hfm/heads/kernel_ridge.h"
#include "hfm/heads/nearest.h"
#include "hfm/heads/vpl.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kUsualCondensedUnits = 400;

FittedArrays fit_arrays(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed,
                        bool with_trial, const Grouping& grouping) {
  // These two share their equations with the trial. The others fit it apart.
  if (settings.kind == HeadKind::ldf) return fit_ldf(context, settings, examples, with_trial);
  if (settings.kind == HeadKind::kernel) return fit_kernel_ridge(context, settings, examples, with_trial, grouping);
  const auto units = size_t(settings.units);
  const auto fit = [&](const Examples& part) {
    if (settings.kind == HeadKind::vpl) return fit_vpl(context, settings, part, seed);
    if (settings.kind == HeadKind::cvtu || settings.kind == HeadKind::rbf) {
      return condensed_units(context, part, units > 0 ? units : kUsualCondensedUnits).arrays();
    }
    return template_units(context, part, units).arrays();
  };
  return {fit(examples), with_trial ? fit(examples.subset(examples.part(false))) : Bundle()};
}

}  // namespace

void Head::for_each_block(const Features& features, const std::function<void(size_t, const Scores&)>& take) const {
  const size_t blocks =
      std::min(features.rows, round_up(divide_up(features.rows, Tile::kMostRows), size_t(thread_count())));
  parallel_for(blocks, [&](size_t block) {
    const Range range = share_of(features.rows, block, blocks);
    Scores some(range.size(), classes_);
    std::ranges::fill(some.values, std::numeric_limits<float>::lowest());
    score_rows(features.slice(range), some);
    take(range.begin, some);
  });
}

Scores Head::scores(const Features& features) const {
  Scores all(features.rows, classes_);
  for_each_block(features,
                 [&](size_t first, const Scores& some) { std::ranges::copy(some.values, all.row(first).data()); });
  return all;
}

std::vector<Prediction> Head::predict(const Features& features) const {
  std::vector<Prediction> answers(features.rows);
  for_each_block(features, [&](size_t first, const Scores& some) {
    for (size_t row = 0; row < some.rows(); ++row) answers[first + row] = some.best(row);
  });
  return answers;
}

void check_units(const HeadSettings& settings, size_t classes) {
  const bool labelled_units = settings.kind == HeadKind::tvtu || settings.kind == HeadKind::cvtu ||
                              settings.kind == HeadKind::rbf || settings.kind == HeadKind::correlation;
  if (labelled_units && settings.units > 0 && size_t(settings.units) < classes) {
    refuse("head.units is {}, but each of the {} classes needs a unit", settings.units, classes);
  }
}

FittedHead fit_head(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed,
                    bool with_trial, const Grouping& grouping) {
  if (settings.kind == HeadKind::none) return {};
  with_trial &= !settings.leaves_groups_out();
  check_units(settings, size_t(examples.classes));
  if (std::ranges::all_of(examples.labels_at(examples.part(false)), [](int label) { return label < 0; })) {
    refuse("a head needs examples of its classes");
  }
  FittedArrays arrays = fit_arrays(context, settings, examples, seed, with_trial, grouping);
  FittedHead fitted{.held_out = std::move(arrays.held_out)};
  context.group.together([&] {
    fitted.head = make_head(std::move(arrays.head), settings.kind, examples);
    if (with_trial) fitted.trial = make_head(std::move(arrays.trial), settings.kind, examples);
  });
  return fitted;
}

SharedHead make_head(Bundle arrays, HeadKind kind, const FeatureSpace& space) {
  if (kind == HeadKind::none) return nullptr;
  if (space.classes < 1) refuse("a head needs labels");
  if (kind == HeadKind::ldf) return make_ldf_head(std::move(arrays), space);
  if (kind == HeadKind::kernel) return make_kernel_head(std::move(arrays), space);
  if (kind == HeadKind::vpl) return make_vpl_head(std::move(arrays), space);
  return make_nearest_head(std::move(arrays), kind, space);
}

}  // namespace hfm
