#pragma once

#include "hfm/train/train.h"

namespace hfm {

/// `train` for a source of vectors, which need a head alone. Collective.
TrainResult train_on_vectors(const Context& context, const Source& source, const Classes& classes,
                             const TrainOptions& options);

}  // namespace hfm
