#pragma once

#include <string>

#include "hfm/report/page.h"
#include "hfm/tasks/classify.h"

namespace hfm {

/// The confusion matrix, and each class's precision and recall.
void add_confusion(Page& page, const Confusion& confusion);

/// One HTML page: the above, how well the probabilities hold, and the surest mistakes beside their nearest training
/// images. With no truth, it shows the least sure answers. For rank 0; it reads those items again.
std::string classify_page(const Source& source, const Model& model, const ClassifyResult& result);

}  // namespace hfm
