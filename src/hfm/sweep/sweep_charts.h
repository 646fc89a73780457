#pragma once

#include <string>
#include <vector>

#include "hfm/report/charts.h"
#include "hfm/sweep/results.h"

namespace hfm {

/// The charts that suit a sweep's shape.
struct SweepCharts {
  std::vector<LineChart> measures;  ///< Against a swept key, with a line for each value of the others.
  std::vector<HeatMap> maps;        ///< Over two swept keys.
  std::vector<LineChart> curves;    ///< The cells' own curves.
};

/// The measures of `[report]`, or else the task's main ones.
std::vector<std::string> main_measures(const Results& results);

SweepCharts chart_results(const Results& results);

}  // namespace hfm
