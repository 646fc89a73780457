#pragma once

#include <optional>
#include <vector>

#include "hfm/model/model.h"
#include "hfm/synth/clutter.h"
#include "hfm/train/train_images.h"

namespace hfm {

struct TrialFindings {
  std::optional<double> accuracy;  ///< Only if some images are held out.
  double threshold = 0;            ///< The score that best tells right answers from wrong ones and from clutter.
};

/// Tries a model on the held-out images as it will meet them: cut-outs in new views, others as they are. With none
/// held out, new views of all images still give a threshold. Collective.
TrialFindings try_model(const Context& context, const Model& trial, const TrainingImages& training,
                        const std::vector<bool>& held_out, const Clutter& clutter);

}  // namespace hfm
