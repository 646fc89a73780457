#include "hfm/sweep/results.h"

#include <algorithm>
#include <set>

#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/tables/csv.h"

namespace hfm {
namespace {

std::string choice_in(const Choices& choices, const std::string& key) {
  const auto found = std::ranges::find(choices, key, &Choices::value_type::first);
  return found == choices.end() ? "" : found->second;
}

double measure_in(const SavedCell& cell, const std::string& name) {
  const auto found = std::ranges::find(cell.measures, name, &std::pair<std::string, double>::first);
  return found == cell.measures.end() ? NAN : found->second;
}

std::string number_cell(double value) { return std::isnan(value) ? "" : fmt::format("{}", value); }

std::vector<std::string> choice_cells(const Plan& plan, const Setup& setup) {
  std::vector<std::string> cells;
  for (const std::string& key : plan.columns) cells.push_back(choice_in(setup.choices, key));
  return cells;
}

/// A row that starts with what tells a cell from the others, or without a cell the header for such rows.
std::string cell_row(const Plan& plan, const SweepCell* cell, const std::vector<std::string>& rest) {
  std::vector<std::string> row = cell != nullptr ? choice_cells(plan, plan.setups[cell->setup]) : plan.columns;
  row.push_back(cell != nullptr ? std::to_string(cell->seed) : "seed");
  if (plan.has_folds) row.push_back(cell != nullptr ? std::to_string(cell->fold + 1) : "fold");
  row.insert(row.end(), rest.begin(), rest.end());
  return csv_row(row);
}

std::string results_csv(const Results& results) {
  std::string text = cell_row(results.plan, nullptr, results.measures);
  for (size_t index = 0; index < results.saved.size(); ++index) {
    const std::optional<SavedCell>& saved = results.saved[index];
    if (!saved) continue;
    std::vector<std::string> values;
    for (const std::string& name : results.measures) values.push_back(number_cell(measure_in(*saved, name)));
    text += cell_row(results.plan, &results.plan.cells[index], values);
  }
  return text;
}

std::string summary_csv(const Results& results) {
  std::vector<std::string> header = results.plan.columns;
  header.emplace_back("cells");
  for (const std::string& name : results.measures) header.insert(header.end(), {name + "_mean", name + "_std"});
  std::string text = csv_row(header);
  for (const SummaryRow& row : results.rows) {
    std::vector<std::string> cells = choice_cells(results.plan, *row.setup);
    cells.push_back(std::to_string(row.cells.size()));
    for (const std::string& name : results.measures) {
      cells.insert(cells.end(), {number_cell(row.measure(name).mean), number_cell(row.measure(name).deviation)});
    }
    text += csv_row(cells);
  }
  return text;
}

}  // namespace

Spread spread_of(std::span<const double> values) {
  double count = 0, mean = 0, squares = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    const double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }
  return {count > 0 ? mean : NAN, count > 1 ? std::sqrt(squares / (count - 1)) : NAN};
}

std::string SummaryRow::choice(const std::string& key) const { return choice_in(setup->choices, key); }

Spread SummaryRow::measure(const std::string& name) const {
  const auto found = measures.find(name);
  return found == measures.end() ? Spread() : found->second;
}

Results::Results(const Plan& of_plan, const RunFolder& folder) : plan(of_plan) {
  std::vector<std::map<std::string, std::vector<double>>> values;
  for (size_t index = 0; index < plan.cells.size(); ++index) {
    const SweepCell& cell = plan.cells[index];
    const std::optional<SavedCell>& loaded = saved.emplace_back(folder.load(cell.key));
    if (!loaded) {
      if (const auto cause = folder.failure(cell.key)) failures[index] = *cause;
      continue;
    }
    ++done;
    if (rows.empty() || rows.back().setup != &plan.setups[cell.setup]) {
      rows.push_back({&plan.setups[cell.setup]});
      values.emplace_back();
    }
    rows.back().cells.push_back(index);
    for (const auto& [name, value] : loaded->measures) {
      if (std::ranges::count(measures, name) == 0) measures.push_back(name);
      values.back()[name].push_back(value);
    }
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const auto& [name, all] : values[row]) rows[row].measures[name] = spread_of(all);
  }
}

std::optional<size_t> Results::best_row() const {
  std::optional<size_t> best;
  double best_score = -INFINITY;
  for (size_t row = 0; row < rows.size(); ++row) {
    const TaskKind& kind = *rows[row].setup->kind;
    if (&kind != rows[0].setup->kind) return std::nullopt;
    const double score = rows[row].measure("validation_" + kind.measure).mean * (kind.lower_is_better ? -1 : 1);
    if (score > best_score) {
      best_score = score;
      best = row;
    }
  }
  return best;
}

std::string Results::release_warning() const {
  std::set<std::string> others;
  size_t count = 0;
  for (const std::optional<SavedCell>& cell : saved) {
    if (!cell || cell->version == version()) continue;
    others.insert(cell->version);
    ++count;
  }
  if (count == 0) return "";
  return fmt::format("{} of the cells come from hfm {}, not from this {}; a new output folder computes them afresh",
                     count, joined({others.begin(), others.end()}, " and "), version());
}

void Results::write_tables(const Path& folder) const {
  write_file(folder / "results.csv", results_csv(*this));
  write_file(folder / "summary.csv", summary_csv(*this));
  if (failures.empty()) {
    std::filesystem::remove(folder / "failures.csv");
    return;
  }
  std::string text = cell_row(plan, nullptr, {"cause"});
  for (const auto& [index, cause] : failures) text += cell_row(plan, &plan.cells[index], {cause});
  write_file(folder / "failures.csv", text);
}

}  // namespace hfm
