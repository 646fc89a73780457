#pragma once

#include "hfm/train/train.h"

namespace hfm {

/// `train` behind `options.extractor`: each image is embedded once, and the head is fitted as for vectors. Collective.
TrainResult train_on_embeddings(const Context& context, const SharedSource& source, const Classes& classes,
                                const TrainOptions& options);

/// A model with no head, for taking features.
Model model_around(SharedExtractor extractor);

/// Refuses a setting, other than from a file, that has no effect behind a pretrained network. Moves out and returns
/// those in `[pretrained]`.
std::vector<Assignment> take_pretrained_settings(std::vector<Assignment>& assignments);

}  // namespace hfm
