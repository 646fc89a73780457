#pragma once

#include <optional>

#include "tasks/feature_folder.h"
#include "tasks/image_pass.h"
#include "tasks/model.h"
#include "tasks/output.h"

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
ExtractResult extract(const Group& group, const Source& source, const Model& model, const ExtractOptions& options);

}  // namespace hfm
