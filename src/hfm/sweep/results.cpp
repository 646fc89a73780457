#include "hfm/sweep/results.h"

#include <algorithm>
#include <nlohmann/json.hpp>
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
  const bool names_release = results.has_other_releases();
  std::vector<std::string> header = results.measures;
  if (names_release) header.emplace_back("release");
  std::string text = cell_row(results.plan, nullptr, header);
  for (size_t index = 0; index < results.saved.size(); ++index) {
    const std::optional<SavedCell>& saved = results.saved[index];
    if (!saved) continue;
    std::vector<std::string> values;
    for (const std::string& name : results.measures) values.push_back(number_cell(measure_in(*saved, name)));
    if (names_release) values.push_back(saved->version);
    text += cell_row(results.plan, &results.plan.cells[index], values);
  }
  return text;
}

std::string summary_csv(const Results& results) {
  std::vector<std::string> header = results.plan.columns;
  header.emplace_back("cells");
  for (const std::string& name : results.measures) header.insert(header.end(), {name + "_mean", name + "_std"});
  if (results.has_other_releases()) header.emplace_back("release");
  std::string text = csv_row(header);
  for (const SummaryRow& row : results.rows) {
    std::vector<std::string> cells = choice_cells(results.plan, *row.setup);
    cells.push_back(std::to_string(row.cells.size()));
    for (const std::string& name : results.measures) {
      cells.insert(cells.end(), {number_cell(row.measure(name).mean), number_cell(row.measure(name).deviation)});
    }
    if (results.has_other_releases()) cells.push_back(joined({row.releases.begin(), row.releases.end()}, " and "));
    text += csv_row(cells);
  }
  return text;
}

/// Whether the cell was computed with each setting that the job gives. Defaults may differ between releases.
bool has_given_settings(const SavedCell& cell, const Setup& setup) {
  const auto stored = nlohmann::json::parse(cell.settings);
  auto present = nlohmann::json::parse(setup.recipe_json);
  present.update(nlohmann::json::parse(setup.own_json));
  return std::ranges::all_of(setup.experiment->assignments, [&](const Assignment& given) {
    const size_t dot = given.key.find('.');
    const std::string section = given.key.substr(0, dot), name = given.key.substr(dot + 1);
    if (!present.contains(section) || !present[section].contains(name)) return true;
    return stored.contains(section) && stored[section].contains(name) &&
           stored[section][name] == present[section][name];
  });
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

Results::Results(const Plan& of_plan, const RunFolder& folder, bool show_outdated) : plan(of_plan) {
  std::vector<bool> begun(plan.setups.size());
  for (const SweepCell& cell : plan.cells) {
    if (saved.emplace_back(folder.load(cell.key))) begun[cell.setup] = true;
  }
  const std::map<std::string, std::string> old_keys = folder.outdated_cells();
  for (size_t index = 0; !old_keys.empty() && index < plan.cells.size(); ++index) {
    const SweepCell& cell = plan.cells[index];
    const auto old_key = old_keys.find(plan.name(cell));
    if (old_key == old_keys.end() || old_key->second == cell.key) continue;
    std::optional<SavedCell> old = folder.load(old_key->second);
    if (old && saved[index]) ++superseded[old->version];
    if (!old || !show_outdated || begun[cell.setup] || !has_given_settings(*old, plan.setups[cell.setup])) continue;
    saved[index] = std::move(old);
    ++outdated;
  }

  std::vector<std::map<std::string, std::vector<double>>> values;
  for (size_t index = 0; index < plan.cells.size(); ++index) {
    const SweepCell& cell = plan.cells[index];
    const std::optional<SavedCell>& loaded = saved[index];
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
    rows.back().releases.insert(loaded->version);
    ++releases[loaded->version];
    for (const auto& [name, value] : loaded->measures) {
      if (std::ranges::count(measures, name) == 0) measures.push_back(name);
      values.back()[name].push_back(value);
    }
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const auto& [name, all] : values[row]) rows[row].measures[name] = spread_of(all);
  }
}

std::optional<size_t> Results::best_row(const std::string& part) const {
  std::optional<size_t> best;
  double best_score = -INFINITY;
  for (size_t row = 0; row < rows.size(); ++row) {
    const TaskKind& kind = *rows[row].setup->kind;
    if (&kind != rows[0].setup->kind) return std::nullopt;
    const double score = rows[row].measure(part + kind.measure).mean * (kind.lower_is_better ? -1 : 1);
    if (score > best_score) {
      best_score = score;
      best = row;
    }
  }
  return best;
}

Confusion Results::confusion_of(const SummaryRow& row) const {
  Confusion sum;
  for (const size_t cell : row.cells) {
    if (!saved[cell]) continue;
    for (const auto& [labels, count] : saved[cell]->confusion.counts) sum.counts[labels] += count;
  }
  return sum;
}

void Results::write_predictions(const RunFolder& folder) const {
  const Path predictions_file = folder.path() / "predictions.csv", confusion_file = folder.path() / "confusion.csv";
  const auto row_with = [](std::vector<std::string> cells, const std::vector<std::string>& more) {
    cells.insert(cells.end(), more.begin(), more.end());
    return csv_row(cells);
  };
  std::string counts;
  for (const SummaryRow& row : rows) {
    for (const auto& [labels, count] : confusion_of(row).counts) {
      counts += row_with(choice_cells(plan, *row.setup), {labels.first, labels.second, std::to_string(count)});
    }
  }
  if (counts.empty()) {
    remove_file(predictions_file);
    return remove_file(confusion_file);
  }
  write_file(confusion_file, row_with(plan.columns, {"truth", "label", "count"}) + counts);
  AtomicFile file(predictions_file);
  file.write(cell_row(plan, nullptr, {"id", "truth", "label", "score"}));
  for (size_t index = 0; index < saved.size(); ++index) {
    if (!saved[index]) continue;
    std::string start = cell_row(plan, &plan.cells[index], {}), text;
    start.back() = ',';
    bool quoted = false, at_start = true;
    for (const char letter : folder.predictions(plan.cells[index].key)) {
      if (at_start) text += start;
      text += letter;
      quoted ^= letter == '"';
      at_start = letter == '\n' && !quoted;
    }
    file.write(text);
  }
  file.commit();
}

bool Results::has_other_releases() const { return releases.size() > releases.count(std::string(version())); }

std::string Results::release_warning() const {
  std::vector<std::string> others;
  size_t count = 0;
  for (const auto& [release, cells] : releases) {
    if (release == version()) continue;
    others.push_back(release);
    count += cells;
  }
  if (count == 0) return "";
  return fmt::format("{} of the cells come from hfm {}, not from this {}{}", count, joined(others, " and "), version(),
                     outdated == 0 ? ", which computes the same"
                                   : fmt::format("; running the job computes {} of them anew", outdated));
}

void Results::write_tables(const Path& folder) const {
  write_file(folder / "results.csv", results_csv(*this));
  write_file(folder / "summary.csv", summary_csv(*this));
  if (failures.empty()) {
    remove_file(folder / "failures.csv");
    return;
  }
  std::string text = cell_row(plan, nullptr, {"cause"});
  for (const auto& [index, cause] : failures) text += cell_row(plan, &plan.cells[index], {cause});
  write_file(folder / "failures.csv", text);
}

}  // namespace hfm
