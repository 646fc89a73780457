#include "hfm/heads/head.h"

#include <algorithm>

#include "hfm/heads/condensed.h"
#include "hfm/heads/discriminant.h"
#include "hfm/heads/nearest.h"
#include "hfm/heads/vpl.h"

namespace hfm {
namespace {

constexpr size_t kUsualCondensedUnits = 400;

FittedArrays fit_arrays(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed,
                        bool with_trial) {
  // These two share their equations with the trial. The others fit it apart.
  if (settings.kind == HeadKind::ldf) return fit_ldf(context, settings, examples, with_trial);
  if (settings.kind == HeadKind::kernel) return fit_kernel(context, settings, examples, with_trial);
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

void check_units(const HeadSettings& settings, size_t classes) {
  const bool labelled_units = settings.kind == HeadKind::tvtu || settings.kind == HeadKind::cvtu ||
                              settings.kind == HeadKind::rbf || settings.kind == HeadKind::correlation;
  if (labelled_units && settings.units > 0 && size_t(settings.units) < classes) {
    refuse("head.units is {}, but each of the {} classes needs a unit", settings.units, classes);
  }
}

FittedHead fit_head(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed,
                    bool with_trial) {
  if (settings.kind == HeadKind::none) return {};
  check_units(settings, size_t(examples.classes));
  if (std::ranges::all_of(examples.labels_at(examples.part(false)), [](int label) { return label < 0; })) {
    refuse("a head needs examples of its classes");
  }
  FittedArrays arrays = fit_arrays(context, settings, examples, seed, with_trial);
  FittedHead fitted;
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
