#pragma once

#include "hfm/train/fit_and_test.h"

namespace hfm {

/// `train` for a source of vectors, which need a head alone. Collective.
TrainResult train_on_vectors(const Context& context, const Source& source, const Classes& classes,
                             const TrainOptions& options, const PictureReader& pictures = {});

}  // namespace hfm
