#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "heads/head.h"
#include "io/array.h"
#include "network/network.h"
#include "parallel/group.h"
#include "tasks/recipe.h"

namespace hfm {

/// What training makes, and a `.hfm` file holds.
struct Model {
  static constexpr int kFormatVersion = 1;
  static constexpr size_t kMostClasses = 100000;
  static constexpr uint64_t kMostBytes = uint64_t{16} << 30;

  Recipe recipe;  ///< With the input's size and range as training resolved them.
  uint64_t seed = 1;
  Network network;
  std::vector<std::string> labels;
  SharedHead head;                  ///< Null if `recipe.head.kind` is `none`.
  std::optional<double> threshold;  ///< The head's answers with a lower score are rejected.
  /// A detector's own arrays and texts, all named `detector/...`; empty in other models.
  Bundle detector;

  bool is_detector() const { return !detector.arrays.empty(); }
  /// The layer that the head reads.
  int head_layer() const;
  FeatureSpace head_space() const;
  /// Pixels of the input's size through the network and the head, with this rank's threads.
  std::vector<Prediction> predict(const Features& pixels) const;
  /// Changes whenever anything in the model does. It reads the whole model, so keep the answer.
  std::string fingerprint() const;
};

/// For one rank. The file appears whole or not at all, and the same model gives the same bytes.
void save_model(const Path& path, const Model& model);
/// Collective. Refuses a file that is missing, damaged, past a limit or from a later format.
Model load_model(const Group& group, const Path& path);
/// The same without the head, which may be large.
Model load_network(const Group& group, const Path& path);

}  // namespace hfm
