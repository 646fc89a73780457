#pragma once

#include <optional>

#include "hfm/data/image_pass.h"
#include "hfm/model/model.h"
#include "hfm/outputs/output.h"
#include "hfm/sources/feature_folder.h"

namespace hfm {

struct ExtractOptions {
  std::optional<int> layer;  ///< 0 is the pixels. By default the last.
  Destination output;
};

struct ExtractResult {
  ImageCount count;
  FeatureFolder folder;  ///< Its list of files is on rank 0 alone.

  nlohmann::ordered_json measures() const;
};

/// Writes one layer's planes for every image. Each piece is a file, so a stopped run goes on where it was. Collective.
ExtractResult extract(const Context& context, const Source& source, const Model& model, const ExtractOptions& options);

}  // namespace hfm
