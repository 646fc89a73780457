#pragma once

#include <string>

#include "hfm/annd/annd.h"

namespace hfm {

/// The curve, the confusion and the hardest points as one HTML page. The result must have its details.
/// `features` says what the points are, such as "the pixels".
std::string annd_page(const Points& points, const AnndResult& result, const AnndSettings& settings,
                      const std::string& features);

}  // namespace hfm
