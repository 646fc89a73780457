#pragma once

#include "hfm/outputs/output.h"
#include "hfm/train/train.h"
#include "hfm/train/train_detector.h"

namespace hfm {

/// `train`, with the model written to a file. Collective.
TrainResult train_to_file(const Context& context, const SharedSource& source, TrainOptions options,
                          const Destination& destination);

/// The same for `train_detector`.
TrainDetectorResult train_detector_to_file(const Context& context, const SharedSource& source, TrainOptions options,
                                           const std::shared_ptr<const Truth>& boxes, const Destination& destination);

}  // namespace hfm
