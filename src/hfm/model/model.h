#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/extractors/extractor.h"
#include "hfm/heads/head.h"
#include "hfm/model/confidence.h"
#include "hfm/model/recipe.h"
#include "hfm/parallel/context.h"

namespace hfm {

class NetworkRuntime;

/// What training makes, and a `.hfm` file holds.
struct Model {
  static constexpr int kFormatVersion = 2;
  static constexpr size_t kMostClasses = 100000;
  static constexpr uint64_t kMostBytes = uint64_t{16} << 30;

  Recipe recipe;  ///< With the input's size and range as training resolved them.
  uint64_t seed = 1;
  SharedExtractor extractor;
  std::vector<std::string> labels;
  SharedHead head;                  ///< Null if `recipe.head.kind` is `none`.
  SharedConfidence confidence;      ///< Null if training tested nothing, and in format version 1.
  std::optional<double> threshold;  ///< In format version 1: answers with a lower score are rejected.
  /// A detector's own arrays and texts, all named `detector/...`; empty in other models.
  Bundle detector;

  bool is_detector() const { return !detector.arrays.empty(); }
  /// Refuses a model whose extractor is no HFM.
  const Network& network() const;
  /// The layer that the head reads.
  int head_layer() const;
  FeatureSpace head_space() const;
  /// The extractor's input through it and the head, with this rank's threads.
  std::vector<Prediction> predict(Features input) const;
  /// Changes whenever anything in the model does. It reads the whole model, so keep the answer.
  std::string fingerprint() const;
};

/// The bytes of a `.hfm` file. The same model gives the same bytes.
void save_model(const ByteSink& sink, const Model& model);
std::string model_bytes(const Model& model);
/// Refuses bytes that are damaged, past a limit or from a later format. `name` stands in messages. The head, which may
/// be large, can be left out. A pretrained network gives features only if there is a `runtime`.
Model load_model(const ByteRange& bytes, const std::string& name, bool with_head = true,
                 const std::shared_ptr<const NetworkRuntime>& runtime = nullptr);
inline Model model_from_bytes(std::string_view bytes) { return load_model(ByteRange::of(bytes), "the data"); }

}  // namespace hfm
