#pragma once

#include <vector>

#include "hfm/synth/clutter.h"
#include "hfm/train/fit_and_test.h"
#include "hfm/train/train_images.h"

namespace hfm {

/// Some of the training images as the model will meet them: cut-outs in several new views, others as they are.
/// With `all_in_views`, the others get new views too.
TestRows test_views(const Model& model, const TrainingImages& training, std::vector<size_t> images,
                    const Clutter& clutter, bool all_in_views = false);

/// The score that best tells right answers from wrong ones and from patches of clutter, which `head` scores.
/// Collective.
double rejection_threshold(const Context& context, const Model& model, const Head& head, const HeldOut& known,
                           const Clutter& clutter);

}  // namespace hfm
