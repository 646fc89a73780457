#pragma once

#include <string>

#include "hfm/report/page.h"
#include "hfm/sweep/results.h"

namespace hfm {

/// A row for each setup, with the mean and deviation of these measures.
PageTable summary_table(const Results& results, const std::vector<std::string>& measures);

/// The content of report.html.
std::string sweep_report(const Results& results);

}  // namespace hfm
