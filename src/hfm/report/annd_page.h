#pragma once

#include <string>

#include "hfm/annd/annd.h"

namespace hfm {

/// The curve, the confusion and the hardest points as one HTML page. The result must have its details.
std::string annd_page(const Points& points, const AnndResult& result);

}  // namespace hfm
