#pragma once

#include <string>

#include "hfm/model/detection.h"
#include "hfm/report/charts.h"

namespace hfm {

/// Precision against recall, thinned to a few hundred points.
Series precision_series(const PrecisionRecall& ranking, std::string name = "");

/// One HTML page: the counts and the first detections, or with the truth the scores, the curves, and the worst misses
/// and false alarms drawn against the true boxes. For rank 0; it reads those images again.
std::string detect_page(const Source& source, const Model& model, const DetectOptions& options,
                        const DetectResult& result);

}  // namespace hfm
