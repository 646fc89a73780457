#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "hfm/sweep/plan.h"
#include "hfm/sweep/run_folder.h"

namespace hfm {

struct Spread {
  double mean = NAN, deviation = NAN;  ///< The sample's standard deviation, which one value does not have.
};
/// Values that are NaN are left out.
Spread spread_of(std::span<const double> values);

/// The finished cells of one setup: its seeds and folds.
struct SummaryRow {
  const Setup* setup = nullptr;
  std::vector<size_t> cells;
  std::map<std::string, Spread> measures;
  std::set<std::string> releases;  ///< That computed its cells.

  /// Empty where the setup has no such choice.
  std::string choice(const std::string& key) const;
  Spread measure(const std::string& name) const;
};

/// What a folder holds of a plan's cells. The plan must outlive it.
struct Results {
  const Plan& plan;
  std::vector<std::optional<SavedCell>> saved;  ///< For each cell.
  std::map<size_t, std::string> failures;       ///< Causes, by cell.
  std::vector<std::string> measures;            ///< All names, in the order met.
  std::vector<SummaryRow> rows;
  size_t done = 0;
  /// By release: how many of these cells it computed, and how many of its results have been computed anew.
  std::map<std::string, size_t> releases, superseded;
  size_t outdated = 0;  ///< Cells that stand here, but that this release would compute otherwise.

  /// With `show_outdated`, a setup that has no cell yet shows those that another release computed for it.
  Results(const Plan& of_plan, const RunFolder& folder, bool show_outdated = false);

  /// The row with the best mean on the validation part. Nothing without one: the test part never chooses.
  /// Another `part` is the prefix of its measures.
  std::optional<size_t> best_row(const std::string& part = "validation_") const;
  /// Summed over the row's folds and seeds.
  Confusion confusion_of(const SummaryRow& row) const;
  bool has_other_releases() const;
  /// A warning if other releases computed some of the cells; otherwise empty.
  std::string release_warning() const;
  /// results.csv, summary.csv and, while cells have failed, failures.csv.
  void write_tables(const Path& folder) const;
  /// predictions.csv and confusion.csv, if there was cross-validation.
  void write_predictions(const RunFolder& folder) const;
};

}  // namespace hfm
