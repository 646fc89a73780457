#pragma once

#include "hfm/heads/arrays.h"
#include "hfm/heads/examples.h"
#include "hfm/heads/head_settings.h"

namespace hfm {

/// With `head.centres = all` and no `head.units`, up to this many examples are fitted exactly. Symmetric copies may
/// double that, since a fit on a sample of centres would lose more than they gain.
constexpr size_t most_exact_rows(size_t copies = 1) { return copies > 1 ? 20000 : 10000; }

/// The term that an exact fit adds to the diagonal. It shrinks with the spread of the Gaussians' values, and grows with
/// the copies of a view, so that the best `ridge` hardly depends on either.
double exact_ridge(const HeadSettings& settings, size_t copies = 1);

/// The examples from which a scaler and the Gaussians' width are measured. Collective.
Features statistics_sample(const Context& context, const Examples& examples);

/// Ridge regression on Gaussians of the distances to some centres. Collective; every rank gets the result.
FittedArrays fit_kernel_ridge(const Context& context, const HeadSettings& settings, const Examples& examples,
                              bool with_trial, const Grouping& grouping);

}  // namespace hfm
