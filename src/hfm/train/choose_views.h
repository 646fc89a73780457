#pragma once

#include "hfm/model/model.h"
#include "hfm/synth/clutter.h"
#include "hfm/train/train_images.h"

namespace hfm {

// Both take a model with an extractor, whose head is to leave groups out, and are collective.

/// Its views, with the mirror and turns that `choose` leaves open.
ViewSettings choose_symmetries(const Context& context, const Model& model, const TrainingImages& training,
                               const Clutter& clutter);
/// Its views, with the distortions that `choose` leaves open, and with a count.
ViewSettings choose_distortions(const Context& context, const Model& model, const TrainingImages& training,
                                const Clutter& clutter);

}  // namespace hfm
