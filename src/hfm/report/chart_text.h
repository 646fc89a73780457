#pragma once

#include <string>
#include <vector>

#include "hfm/report/charts.h"

namespace hfm {

/// About the width of a character in a chart, in pixels.
constexpr double kLetterWidth = 7.6;

/// The pixels that the longest name takes, once shortened to `most`.
double names_width(const std::vector<std::string>& names, size_t most);

/// SVG for a name that hangs below a point of an axis.
std::string name_below(double x, double y, const std::string& name, bool upright);

}  // namespace hfm
