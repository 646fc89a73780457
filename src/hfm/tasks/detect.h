#pragma once

#include "hfm/model/detection.h"
#include "hfm/outputs/output.h"

namespace hfm {

/// The files of a search. Each is optional.
struct DetectOutputs {
  Destination boxes;     ///< CSV, or COCO JSON if the name ends in ".json".
  Destination counts;    ///< CSV with a row for each image and a column for each class.
  Destination drawings;  ///< A folder for the images with their detections drawn.
  /// Rank 0 hands it each detection too.
  std::function<void(size_t image, const Detection&)> also;
};

/// All that the detections depend on.
Provenance detection_provenance(const Source& source, const Model& model, const DetectOptions& options);

/// `detect`, with the detections written to files. Finished pieces are kept beside the first of those, so that the
/// same call resumes. Collective.
DetectResult detect_to_files(const Context& context, const Source& source, const Model& model, DetectOptions options,
                             const DetectOutputs& outputs);

}  // namespace hfm
