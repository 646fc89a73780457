#pragma once

// What `train --from` needs of a sweep, which its folder keeps in best.json.

#include <optional>
#include <string>

#include "hfm/sweep/results.h"

namespace hfm {

/// The row that a final model should follow: the best on the validation part, the best mean of a cross-validation, or
/// the only one.
std::optional<size_t> final_row(const Results& results);

/// Writes best.json, or removes it if no row can be chosen or its task trains no model.
void write_best_setup(const Results& results, const Path& folder);

struct BestSetup {
  std::string choices;   ///< Such as "head.kind=ldf"; empty for a job that sweeps nothing.
  bool finished = true;  ///< Whether all of the sweep's cells were done.
  bool detector = false;
  uint64_t seed = 1;
  Recipe recipe;
  TrainingData data;
};
/// Refuses a folder that has no best.json.
BestSetup read_best_setup(const Path& folder);

}  // namespace hfm
