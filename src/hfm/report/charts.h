#pragma once

#include <cmath>
#include <string>
#include <vector>

namespace hfm {

struct Axis {
  std::string title;
  bool logarithmic = false;      ///< Points at or below 0 are then left out.
  double low = NAN, high = NAN;  ///< NaN follows the data.
  /// Optional. Words for the places 0, 1, 2 and so on, in place of numbers.
  std::vector<std::string> categories;
};

struct Series {
  std::string name;           ///< For the legend; empty leaves it out.
  std::vector<double> x, y;   ///< Points that are not finite are left out.
  std::vector<double> error;  ///< Empty, or the half height of each point's bar. A dense curve gets a band.
  bool dashed = false;
  bool joined = true;  ///< False draws the points alone.
};

struct LineChart {
  std::string title;
  Axis x, y;
  std::vector<Series> series;
};

struct HeatMap {
  std::string title, column_title, row_title;
  std::vector<std::string> columns, rows;
  std::vector<double> values;    ///< Row by row, from the top. NaN leaves a cell blank.
  double low = NAN, high = NAN;  ///< The ends of the colour scale; NaN follows the data.
};

/// SVG with its legend, for a Page.
std::string chart_html(const LineChart& chart);
std::string chart_html(const HeatMap& map);

/// `text` cut to `most` characters, for a place with little room.
std::string shortened(const std::string& text, size_t most);

}  // namespace hfm
