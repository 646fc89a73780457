#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "hfm/base/settings.h"
#include "hfm/files/files.h"

namespace hfm {

/// What tells a combination from the others: the swept keys and lists of cases, each with its value as typed.
using Choices = std::vector<std::pair<std::string, std::string>>;

/// Such as "layer2.planes=16, head.kind=ldf".
std::string choices_text(const Choices& choices);

struct Dimension;

/// One way along a dimension: a swept value, or a case with sweeps of its own.
struct Branch {
  Choices choices;
  std::vector<Assignment> assignments;
  std::vector<Dimension> dimensions;
};

struct Dimension {
  std::string name, origin;
  std::vector<Branch> branches;
};

/// The settings in `[report]`.
struct ReportSettings {
  std::string x, measures;

  void declare(Settings& settings) {
    settings.text("x", x, "The swept key along the charts; by default the numeric one with most values");
    settings.text("measures", measures, "The measures to draw; by default the task's own");
  }
};

struct Combination {
  Choices choices;
  std::vector<Assignment> assignments;
};

/// A job file, read but not yet checked against the settings and the data.
struct Job {
  static constexpr size_t kMostCells = 200000;

  Path file;
  std::string title, description;
  uint64_t seed = 1;  ///< The first.
  size_t repeats = 1;
  ReportSettings report;
  Branch root;
  std::vector<Assignment> overrides;
  std::vector<std::string> texts;  ///< Of the file and those that it includes, in the order read.

  /// The last dimension varies fastest.
  std::vector<Combination> combinations() const;
};

/// `overrides` win over the file: one that names a swept key fixes its value, and one that names a list of cases picks
/// a case. With `texts`, which are those of an earlier reading, the files are not read again.
Job read_job(const Path& file, const std::vector<Assignment>& overrides = {}, std::vector<std::string> texts = {});

}  // namespace hfm
