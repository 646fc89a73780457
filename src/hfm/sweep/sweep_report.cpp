#include "hfm/sweep/sweep_report.h"

#include <algorithm>
#include <set>

#include "hfm/base/text.h"
#include "hfm/codecs/codecs.h"
#include "hfm/report/classify_page.h"
#include "hfm/sweep/best_setup.h"
#include "hfm/sweep/sweep_charts.h"

namespace hfm {
namespace {

constexpr size_t kMostCharts = 24, kMostChartLines = 16, kMostLinesKept = 8;
constexpr size_t kMostPictures = 12, kMostTableRows = 2000, kMostFailures = 100;

std::string spread_text(Spread spread) {
  if (!(spread.deviation > 0)) return figure_text(spread.mean);
  const double size = std::max(std::abs(spread.mean), spread.deviation);
  const int decimals = size >= 100 ? 1 : size >= 0.01 ? 3 : 3 - int(std::log10(size));
  return fmt::format("{0:.{2}f} ± {1:.{2}f}", spread.mean, spread.deviation, decimals);
}

void add_headlines(Page& page, const Results& results) {
  std::vector<Page::Headline> figures = {{"cells done", fmt::format("{} of {}", results.done, results.saved.size())}};
  if (!results.failures.empty()) figures.push_back({"failed", std::to_string(results.failures.size())});
  double seconds = 0;
  for (const std::optional<SavedCell>& cell : results.saved) seconds += cell ? cell->seconds : 0;
  figures.push_back({"time in cells", duration_text(seconds)});
  const std::optional<size_t> shown = results.plan.setups.size() == 1 && results.done > 0 ? 0 : results.best_row();
  for (const std::string& name : shown ? main_measures(results) : std::vector<std::string>()) {
    figures.push_back({name, spread_text(results.rows[shown.value_or(0)].measure(name))});
  }
  page.headlines(figures);

  if (shown && results.plan.setups.size() > 1) {
    page.paragraph(fmt::format("Best on the validation part: {}. The figures above are its own.",
                               choices_text(results.rows[*shown].setup->choices)));
  }
  if (const size_t missing = results.saved.size() - results.done - results.failures.size(); missing > 0) {
    page.warning(fmt::format("Cells not yet computed: {}. Running the job again computes only those.", missing));
  }
  if (const std::string warning = results.release_warning(); !warning.empty()) page.warning(warning);
}

void add_failures(Page& page, const Results& results) {
  if (results.failures.empty()) return;
  page.heading("Failed cells");
  PageTable table{{"cell", "cause"}};
  for (const auto& [index, cause] : results.failures) {
    if (table.rows.size() < kMostFailures) table.rows.push_back({results.plan.name(results.plan.cells[index]), cause});
  }
  page.table(table);
  if (results.failures.size() > kMostFailures) page.paragraph("failures.csv lists the rest.");
}

template <class Chart>
void add_charts(Page& page, std::string_view heading, const std::vector<Chart>& charts) {
  if (charts.empty()) return;
  page.heading(heading);
  for (const Chart& chart : std::span(charts).first(std::min(charts.size(), kMostCharts))) page.chart(chart);
  if (charts.size() > kMostCharts)
    page.paragraph(fmt::format("{} more charts are left out.", charts.size() - kMostCharts));
}

/// Keeps lines that are spread evenly over a crowded chart, and says so in its title.
void thin_out(std::vector<LineChart>& charts) {
  for (LineChart& chart : charts) {
    const size_t count = chart.series.size();
    if (count <= kMostChartLines) continue;
    for (size_t kept = 1; kept < kMostLinesKept; ++kept)
      chart.series[kept] = chart.series[kept * (count - 1) / (kMostLinesKept - 1)];
    chart.series.resize(kMostLinesKept);
    chart.title += fmt::format(" ({} of {} lines)", kMostLinesKept, count);
  }
}

void add_pictures(Page& page, const Results& results) {
  std::vector<const SummaryRow*> rows;
  if (const std::optional<size_t> best = results.best_row()) rows.push_back(&results.rows[*best]);
  for (const SummaryRow& row : results.rows) rows.push_back(&row);
  std::set<Path> shown;
  for (const SummaryRow* row : rows) {
    const std::optional<SavedCell>& cell = results.saved[row->cells[0]];
    if (!cell) continue;
    for (const auto& [caption, path] : cell->pictures) {
      if (shown.size() == kMostPictures) return;
      if (shown.contains(path) || !std::filesystem::exists(path)) continue;
      if (shown.empty()) page.heading("What was learned");
      shown.insert(path);
      page.picture(read_image(path, {.color = Color::rgb}),
                   fmt::format("{} ({})", caption, results.plan.name(results.plan.cells[row->cells[0]])));
    }
  }
}

void add_final_setup(Page& page, const Results& results) {
  const std::optional<size_t> place = final_row(results);
  if (!place) return;
  const SummaryRow& row = results.rows[*place];
  const std::optional<SavedCell>& first = results.saved[row.cells[0]];
  if (!first || !row.setup->experiment->training_data) return;
  const bool only = results.plan.setups.size() == 1;
  page.heading(only ? "Settings" : "The best settings");
  const std::string chosen =
      only ? ""
           : fmt::format("{} is the best {}. ", choices_text(row.setup->choices),
                         results.best_row() ? "on the validation part"
                                            : "over the folds, so its own score is a little too high");
  page.paragraph(chosen + "'hfm train --from' on this folder trains with these settings on all the training data.");
  page.listing(fmt::format("All settings of the cell {}", results.plan.name(results.plan.cells[row.cells[0]])),
               first->trained_settings.empty() ? row.setup->experiment->recipe.toml() : first->trained_settings);
  if (const Confusion confusion = results.confusion_of(row); confusion.total() > 0) {
    page.paragraph(
        "These are its answers over all folds and seeds. predictions.csv and confusion.csv have every setting's.");
    add_confusion(page, confusion);
  }
}

}  // namespace

PageTable summary_table(const Results& results, const std::vector<std::string>& measures) {
  PageTable table{results.plan.columns};
  table.header.emplace_back("cells");
  table.header.insert(table.header.end(), measures.begin(), measures.end());
  for (const SummaryRow& row : std::span(results.rows).first(std::min(results.rows.size(), kMostTableRows))) {
    std::vector<std::string>& cells = table.rows.emplace_back();
    for (const std::string& key : results.plan.columns) cells.push_back(row.choice(key));
    cells.push_back(std::to_string(row.cells.size()));
    for (const std::string& name : measures) cells.push_back(spread_text(row.measure(name)));
  }
  if (const std::optional<size_t> best = results.best_row()) table.marked_rows = {*best};
  return table;
}

std::string sweep_report(const Results& results) {
  const Job& job = results.plan.job;
  Page page(job.title, job.description);
  add_headlines(page, results);
  add_failures(page, results);

  SweepCharts charts = chart_results(results);
  thin_out(charts.measures);
  thin_out(charts.curves);
  add_charts(page, "Measures", charts.measures);

  page.heading("Summary");
  page.paragraph("Means over seeds and folds. The figure after ±, the bars and the bands are one standard deviation.");
  std::vector<std::string> measures = main_measures(results);
  for (const std::string& name : results.measures) {
    if (std::ranges::count(measures, name) == 0) measures.push_back(name);
  }
  page.table(summary_table(results, measures));
  if (results.rows.size() > kMostTableRows) page.paragraph("summary.csv has the other rows.");

  add_final_setup(page, results);
  add_charts(page, "Heat maps", charts.maps);
  add_charts(page, "Curves", charts.curves);
  add_pictures(page, results);

  page.heading("Job");
  for (size_t index = 0; index < job.texts.size(); ++index) {
    page.listing(index == 0 ? job.file.filename().string() : "A file that it includes", job.texts[index]);
  }
  std::vector<std::string> overrides;
  for (const Assignment& each : job.overrides) overrides.push_back(fmt::format("{} = {}", each.key, each.value));
  if (!overrides.empty()) page.listing("Changed on the command line", joined(overrides, "\n"));
  return page.html();
}

}  // namespace hfm
