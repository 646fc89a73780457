#pragma once

#include "hfm/detect_training/exemplars.h"
#include "hfm/detect_training/validation.h"

namespace hfm {

/// The thesis's way: the linear functions of a classifier, fitted to `views.count` views of the exemplars.
/// The threshold comes from synthetic scenes. Collective; every rank gets the result.
FittedDetector fit_peak_detector(const Context& context, const Network& network, const DetectorSettings& settings,
                                 const ExemplarSet& set, const ViewSettings& views, const Clutter& clutter,
                                 uint64_t seed);

}  // namespace hfm
