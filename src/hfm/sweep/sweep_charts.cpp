#include "hfm/sweep/sweep_charts.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "hfm/base/text.h"

namespace hfm {
namespace {

constexpr size_t kMostLines = 8;

using SummaryRows = std::vector<const SummaryRow*>;
using Keys = std::vector<std::string>;

/// A swept key, with the values that some rows have for it: numbers in rising order, words in the job's.
struct SweptKey {
  std::string name;
  std::vector<std::string> values;
  bool numeric = true;

  SweptKey(std::string key, const SummaryRows& rows) : name(std::move(key)) {
    std::set<std::string> seen = {""};
    for (const SummaryRow* row : rows) {
      if (seen.insert(row->choice(name)).second) values.push_back(row->choice(name));
    }
    numeric = std::ranges::all_of(values, [](const std::string& value) { return parse_number(value).has_value(); });
    if (numeric) std::ranges::sort(values, {}, [](const std::string& value) { return parse_number(value); });
  }

  size_t place(const SummaryRow& row) const {
    return size_t(std::ranges::find(values, row.choice(name)) - values.begin());
  }
  /// Higher makes the better axis.
  auto merit() const { return std::tuple(values.size() > 1, numeric, values.size()); }
};

/// The keys in which the rows differ.
Keys varied_keys(const Keys& keys, const SummaryRows& rows) {
  Keys varied;
  for (const std::string& key : keys) {
    const auto differs = [&](const SummaryRow* row) { return row->choice(key) != rows[0]->choice(key); };
    if (std::ranges::any_of(rows, differs)) varied.push_back(key);
  }
  return varied;
}

Keys without(Keys keys, const std::string& key) {
  std::erase(keys, key);
  return keys;
}

using NamedRows = std::vector<std::pair<std::string, SummaryRows>>;

template <class NameOf>
NamedRows group_by(const SummaryRows& rows, NameOf name_of) {
  NamedRows groups;
  std::map<std::string, size_t> places;
  for (const SummaryRow* row : rows) {
    const auto [place, is_new] = places.try_emplace(name_of(*row), groups.size());
    if (is_new) groups.emplace_back(place->first, SummaryRows());
    groups[place->second].second.push_back(row);
  }
  return groups;
}

/// A case goes by its name alone, since its list has no dot in its own.
NamedRows group_by_keys(const SummaryRows& rows, std::span<const std::string> keys) {
  return group_by(rows, [&](const SummaryRow& row) {
    std::vector<std::string> parts;
    for (const std::string& key : keys) {
      const std::string value = row.choice(key);
      if (!value.empty())
        parts.push_back(key.find('.') == std::string::npos ? value : fmt::format("{}={}", key, value));
    }
    return joined(parts, ", ");
  });
}

/// Divides rows among charts by their first keys, until the other keys give few enough lines in each. A crowded chart
/// is still better than many that are nearly empty.
std::vector<std::pair<std::string, NamedRows>> panels_of(const SummaryRows& rows, const Keys& keys) {
  for (size_t leading = 0;; ++leading) {
    std::vector<std::pair<std::string, NamedRows>> panels;
    for (const auto& [name, part] : group_by_keys(rows, std::span(keys).first(leading))) {
      panels.emplace_back(name, group_by_keys(part, std::span(keys).subspan(leading)));
    }
    size_t lines = 0;
    for (const auto& panel : panels) lines = std::max(lines, panel.second.size());
    if (lines <= kMostLines || leading + 1 >= keys.size()) return panels;
    const size_t more_panels = group_by_keys(rows, std::span(keys).first(leading + 1)).size();
    if (lines <= 2 * kMostLines && 2 * more_panels > lines * panels.size()) return panels;
  }
}

std::string titled(const std::string& subject, const std::string& panel) {
  return panel.empty() || subject.empty() ? subject + panel : fmt::format("{}: {}", subject, panel);
}

/// Values that grow by factors, such as 10, 100, 1000, get a logarithmic axis.
Axis axis_of(const SweptKey& key) {
  if (!key.numeric) return {.title = key.name, .categories = key.values};
  const auto value = [&](size_t place) { return parse_number(key.values[place]).value_or(0); };
  const double least = value(0), middle = value(key.values.size() / 2), most = value(key.values.size() - 1);
  return {.title = key.name, .logarithmic = least > 0 && most >= 10 * least && middle < 0.35 * most};
}

Series measure_series(std::string name, SummaryRows rows, const SweptKey& x, const std::string& measure) {
  std::ranges::sort(rows, {}, [&](const SummaryRow* row) { return x.place(*row); });
  Series series{.name = std::move(name), .joined = x.numeric};
  for (const SummaryRow* row : rows) {
    series.x.push_back(x.numeric ? parse_number(row->choice(x.name)).value_or(NAN) : double(x.place(*row)));
    series.y.push_back(row->measure(measure).mean);
    series.error.push_back(row->measure(measure).deviation);
  }
  return series;
}

void add_measure_charts(const SummaryRows& rows, const SweptKey& x, const Keys& others, const Keys& measures,
                        std::vector<LineChart>& charts) {
  if (others.empty()) {
    LineChart& chart = charts.emplace_back(LineChart{joined(measures, ", "), axis_of(x), {measures[0]}});
    for (const std::string& name : measures) chart.series.push_back(measure_series(name, rows, x, name));
    return;
  }
  for (const std::string& measure : measures) {
    for (const auto& [panel, lines] : panels_of(rows, others)) {
      LineChart& chart = charts.emplace_back(LineChart{titled(measure, panel), axis_of(x), {measure}});
      for (const auto& [name, line] : lines) {
        chart.series.push_back(
            measure_series(name.empty() && lines.size() > 1 ? "the others" : name, line, x, measure));
      }
    }
  }
}

void add_heat_maps(const SummaryRows& rows, const SweptKey& x, const Keys& others, const std::string& measure,
                   std::vector<HeatMap>& maps) {
  std::optional<SweptKey> y;
  for (const std::string& name : others) {
    const bool in_all = std::ranges::none_of(rows, [&](const SummaryRow* row) { return row->choice(name).empty(); });
    if (SweptKey key(name, rows); in_all && (!y || key.merit() > y->merit())) y = std::move(key);
  }
  if (!y) return;
  double low = NAN, high = NAN;
  for (const SummaryRow* row : rows) {
    low = std::fmin(low, row->measure(measure).mean);
    high = std::fmax(high, row->measure(measure).mean);
  }
  for (const auto& [panel, part] : group_by_keys(rows, without(others, y->name))) {
    const SweptKey across(x.name, part), down(y->name, part);
    // A list of cases may fill little more than a diagonal.
    if (across.values.size() * down.values.size() > 4 * part.size()) continue;
    HeatMap map{titled(measure, panel), x.name, y->name, across.values, down.values, {}, low, high};
    map.values.resize(map.rows.size() * map.columns.size(), NAN);
    for (const SummaryRow* row : part) {
      map.values[down.place(*row) * map.columns.size() + across.place(*row)] = row->measure(measure).mean;
    }
    maps.push_back(std::move(map));
  }
}

std::vector<const Curve*> curves_named(const Results& results, const SummaryRow& row, const std::string& name) {
  std::vector<const Curve*> curves;
  for (const size_t index : row.cells) {
    const std::optional<SavedCell>& cell = results.saved[index];
    if (!cell) continue;
    for (const Curve& curve : cell->curves) {
      const bool alike = curves.empty() || curve.x == curves[0]->x;
      if (curve.name == name && curve.y.size() == curve.x.size() && alike) curves.push_back(&curve);
    }
  }
  return curves;
}

Series mean_curve(std::string name, const std::vector<const Curve*>& curves) {
  Series series{.name = std::move(name), .x = curves[0]->x};
  std::vector<double> values(curves.size());
  for (size_t point = 0; point < series.x.size(); ++point) {
    for (size_t each = 0; each < curves.size(); ++each) values[each] = curves[each]->y[point];
    const Spread spread = spread_of(values);
    series.y.push_back(spread.mean);
    series.error.push_back(spread.deviation);
  }
  return series;
}

void add_curve_charts(const Results& results, const SummaryRows& all, std::vector<LineChart>& charts) {
  Keys names;
  for (const std::optional<SavedCell>& cell : results.saved) {
    if (!cell) continue;
    for (const Curve& curve : cell->curves) {
      if (std::ranges::count(names, curve.name) == 0) names.push_back(curve.name);
    }
  }
  for (const std::string& name : names) {
    SummaryRows rows = all;
    std::erase_if(rows, [&](const SummaryRow* row) { return curves_named(results, *row, name).empty(); });
    if (rows.empty()) continue;
    const Curve& first = *curves_named(results, *rows[0], name)[0];
    for (const auto& [panel, lines] : panels_of(rows, varied_keys(results.plan.columns, rows))) {
      LineChart& chart =
          charts.emplace_back(LineChart{titled(name, panel), {first.x_title, first.log_x}, {first.y_title}});
      for (const auto& [label, line] : lines)
        chart.series.push_back(mean_curve(label, curves_named(results, *line[0], name)));
    }
  }
}

}  // namespace

std::vector<std::string> main_measures(const Results& results) {
  Keys wanted;
  std::istringstream listed(results.plan.job.report.measures);
  for (std::string name; std::getline(listed, name, ',');) wanted.emplace_back(trimmed(name));
  std::erase_if(wanted, [&](const std::string& name) { return std::ranges::count(results.measures, name) == 0; });
  if (!wanted.empty()) return wanted;
  for (const std::string& name : results.measures) {
    const auto is_main = [&](const SummaryRow& row) {
      return name == row.setup->kind->measure || name == "validation_" + row.setup->kind->measure;
    };
    if (name == "rejection_ap" || std::ranges::any_of(results.rows, is_main)) wanted.push_back(name);
  }
  return wanted;
}

SweepCharts chart_results(const Results& results) {
  SweepCharts charts;
  SummaryRows all;
  for (const SummaryRow& row : results.rows) all.push_back(&row);
  if (all.empty()) return charts;
  add_curve_charts(results, all, charts.curves);

  // Cases may sweep different keys, so each row goes along the best axis that it has.
  std::vector<SweptKey> axes;
  for (const std::string& key : varied_keys(results.plan.columns, all)) axes.emplace_back(key, all);
  std::ranges::stable_sort(axes, std::greater(), [&](const SweptKey& key) {
    return std::pair(key.name == results.plan.job.report.x, key.merit());
  });
  const auto axis_name = [&](const SummaryRow& row) {
    const auto found = std::ranges::find_if(axes, [&](const SweptKey& key) { return !row.choice(key.name).empty(); });
    return found == axes.end() ? "" : found->name;
  };
  const Keys measures = main_measures(results);
  for (const auto& [name, rows] : group_by(all, axis_name)) {
    if (name.empty() || measures.empty()) continue;
    const SweptKey x(name, rows);
    const Keys others = without(varied_keys(results.plan.columns, rows), name);
    const size_t lines_before = charts.measures.size(), maps_before = charts.maps.size();
    add_measure_charts(rows, x, others, measures, charts.measures);
    for (const std::string& measure : measures) add_heat_maps(rows, x, others, measure, charts.maps);
    Keys in_common = without(varied_keys(results.plan.columns, all), name);
    for (const std::string& key : others) std::erase(in_common, key);
    if (const std::string part = group_by_keys(rows, in_common)[0].first; !part.empty()) {
      for (LineChart& chart : std::span(charts.measures).subspan(lines_before)) chart.title += ", " + part;
      for (HeatMap& map : std::span(charts.maps).subspan(maps_before)) map.title += ", " + part;
    }
  }
  return charts;
}

}  // namespace hfm
