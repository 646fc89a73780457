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

}  // namespace hfm
