#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/arrays/store.h"
#include "hfm/data/image_pass.h"
#include "hfm/data/source.h"
#include "hfm/measure/confusion.h"
#include "hfm/measure/precision_recall.h"
#include "hfm/model/model.h"
#include "hfm/outputs/output.h"

namespace hfm {

struct ClassifyOptions {
  SharedSource unknown;             ///< Optional: images of no class, for the precision–recall curve of rejection.
  bool reject = false;              ///< Mark answers below the threshold.
  std::optional<double> threshold;  ///< In place of the model's; it implies `reject`.
  Store* store = nullptr;           ///< Optional: shares the features with other calls.
  Destination output;               ///< Optional: the predictions.
  Destination confusion, curve;     ///< Optional: the confusion matrix and the precision–recall curve, as CSV.
};

/// Every rank gets the counts; the rest is on rank 0 alone.
struct ClassifyResult {
  ImageCount count, unknown_count;
  Confusion confusion;  ///< Of the images whose truth is known, whether rejected or not.
  std::optional<PrecisionRecall> rejection;
  std::optional<double> threshold;  ///< The one used, if answers were rejected.
  size_t rejected = 0, unknown_rejected = 0;
  std::vector<size_t> answers;  ///< How many images got each of the model's labels, and were not rejected.
  std::vector<std::pair<size_t, Prediction>> first;  ///< The first few images that were read, with their answers.

  /// `images`, `unreadable`; `accuracy` where there is truth; `rejection_ap` and `rejection_ap_lenient` with unknown
  /// images; `threshold` and `rejected` when rejecting. All are single numbers.
  nlohmann::ordered_json measures() const;
};

/// Collective. With an output file, it saves its work in pieces and resumes.
ClassifyResult classify(const Context& context, const Source& source, const Model& model,
                        const ClassifyOptions& options);

}  // namespace hfm
