#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "hfm/arrays/store.h"
#include "hfm/data/image_pass.h"
#include "hfm/data/source.h"
#include "hfm/measure/confusion.h"
#include "hfm/measure/precision_recall.h"
#include "hfm/measure/reliability.h"
#include "hfm/model/predict.h"
#include "hfm/outputs/output.h"

namespace hfm {

struct ClassifyResult;
using ItemAnswer = std::pair<size_t, Answer>;

struct ClassifyOptions {
  SharedSource unknown;             ///< Optional: images of no class, for the precision–recall curve of rejection.
  bool reject = false;              ///< Mark the answers that are too novel.
  std::optional<double> threshold;  ///< A score below which to reject instead; it implies `reject`.
  std::optional<double> keep;       ///< The share of known items that rejection keeps, if not 95%; it implies `reject`.
  size_t top = 1;                   ///< How many classes each answer names.
  Store* store = nullptr;           ///< Optional: shares the features with other calls.
  Destination output;               ///< Optional: the predictions.
  Destination confusion, curve;     ///< Optional: the confusion matrix and the precision–recall curve, as CSV.
  Destination report;               ///< Optional: a folder for what `page` makes.
  std::function<std::string(const ClassifyResult&)> page;
  /// Optional. Rank 0 hands it each row of the predictions, as an object with a member for each column.
  std::function<void(nlohmann::ordered_json row)> take_row;
};

/// Every rank gets the counts; the rest is on rank 0 alone.
struct ClassifyResult {
  ImageCount count, unknown_count;
  Confusion confusion;  ///< Of the images whose truth is known, whether rejected or not.
  std::optional<PrecisionRecall> rejection;
  std::optional<Reliability> reliability;  ///< Where there are both truth and probabilities.
  /// If answers were rejected, one of these: the least score, or the most novelty, that was accepted.
  std::optional<double> threshold, novelty_limit;
  size_t rejected = 0, unknown_rejected = 0;
  std::vector<size_t> answers;       ///< How many images got each of the model's labels, and were not rejected.
  std::vector<ItemAnswer> first;     ///< The first few images that were read, with their answers.
  std::vector<ItemAnswer> doubtful;  ///< The surest mistakes, or with no truth the least sure answers.

  bool rejects() const { return threshold || novelty_limit; }
  bool is_rejected(const Answer& answer) const;

  /// `images`, `unreadable`; `accuracy` where there is truth; `rejection_ap` and `rejection_ap_lenient` with unknown
  /// images; `rejected`, with `threshold` or `novelty_limit`, when rejecting. All are single numbers.
  nlohmann::ordered_json measures() const;
};

/// Collective. With an output file, it saves its work in pieces and resumes.
ClassifyResult classify(const Context& context, const Source& source, const Model& model,
                        const ClassifyOptions& options);

}  // namespace hfm
