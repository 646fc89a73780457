#include <algorithm>
#include <array>

#include "hfm/base/error.h"
#include "hfm/report/chart_text.h"
#include "hfm/report/charts.h"
#include "hfm/report/page.h"

namespace hfm {
namespace {

constexpr size_t kLongestName = 24;

/// From pale to deep blue, darker all the way, for a share from 0 to 1.
std::string heat_color(double share) {
  constexpr std::array<std::array<double, 3>, 3> kStops = {{{244, 249, 238}, {88, 178, 196}, {16, 50, 118}}};
  const size_t stop = share < 0.5 ? 0 : 1;
  std::string color = "#";
  for (size_t channel = 0; channel < 3; ++channel) {
    color += fmt::format("{:02x}",
                         int(std::lerp(kStops[stop][channel], kStops[stop + 1][channel], 2 * share - double(stop))));
  }
  return color;
}

/// Where the cells lie, in pixels.
struct HeatGrid {
  double cell_width, cell_height, left, right, bottom;
  bool turned;  ///< Whether the columns' names stand upright.

  explicit HeatGrid(const HeatMap& map)
      : cell_width(std::clamp(std::floor(900 / double(map.columns.size())), 3.0, 60.0)),
        cell_height(std::clamp(std::floor(720 / double(map.rows.size())), 3.0, 34.0)),
        left(28 + names_width(map.rows, kLongestName)),
        right(left + cell_width * double(map.columns.size())),
        bottom(cell_height * double(map.rows.size())),
        turned(names_width(map.columns, kLongestName) + kLetterWidth > cell_width) {}
};

std::string heat_names_svg(const HeatMap& map, const HeatGrid& grid) {
  std::string svg;
  for (size_t row = 0; row < map.rows.size(); row += size_t(std::ceil(13 / grid.cell_height))) {
    svg +=
        fmt::format(R"(<text class="tick" x="{:.1f}" y="{:.1f}" text-anchor="end">{}</text>)", grid.left - 6,
                    (double(row) + 0.5) * grid.cell_height + 4, html_escaped(shortened(map.rows[row], kLongestName)));
  }
  for (size_t column = 0; column < map.columns.size(); column += size_t(std::ceil(13 / grid.cell_width))) {
    svg += name_below(grid.left + (double(column) + 0.5) * grid.cell_width, grid.bottom,
                      shortened(map.columns[column], kLongestName), grid.turned);
  }
  return svg;
}

}  // namespace

std::string chart_html(const HeatMap& map) {
  if (map.values.size() != map.rows.size() * map.columns.size()) fail("a heat map's values do not fill its cells");
  if (map.values.empty()) return "";
  double low = NAN, high = NAN;
  for (const double value : map.values) {
    if (std::isfinite(value)) low = std::fmin(low, value), high = std::fmax(high, value);
  }
  if (!std::isnan(map.low)) low = map.low;
  if (!std::isnan(map.high)) high = map.high;

  const HeatGrid grid(map);
  std::string svg = heat_names_svg(map, grid);
  for (size_t place = 0; place < map.values.size(); ++place) {
    const double value = map.values[place];
    if (!std::isfinite(value)) continue;
    const size_t row = place / map.columns.size(), column = place % map.columns.size();
    const double share = high > low ? std::clamp((value - low) / (high - low), 0.0, 1.0) : 0.5;
    const double x = grid.left + double(column) * grid.cell_width, y = double(row) * grid.cell_height;
    svg += fmt::format(R"(<rect x="{:.1f}" y="{}" width="{}" height="{}" fill="{}"><title>{}, {}: {}</title></rect>)",
                       x, y, grid.cell_width - 1, grid.cell_height - 1, heat_color(share), html_escaped(map.rows[row]),
                       html_escaped(map.columns[column]), figure_text(value));
    if (grid.cell_width < 44 || grid.cell_height < 16) continue;
    svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle" fill="{}" pointer-events="none">{}</text>)",
                       x + grid.cell_width / 2, y + grid.cell_height / 2 + 4, share > 0.65 ? "#fff" : "#111",
                       std::abs(value) < 1 && value != 0 ? fmt::format("{:.3f}", value) : figure_text(value));
  }

  constexpr int kScaleSteps = 20;
  for (int step = 0; step < kScaleSteps; ++step) {
    svg += fmt::format(R"(<path d="M{:.1f} {}h10v4h-10z" fill="{}"/>)", grid.right + 12, 4 * step,
                       heat_color(1 - step / (kScaleSteps - 1.0)));
  }
  svg +=
      fmt::format(R"(<text class="tick" x="{0:.1f}" y="10">{1}</text><text class="tick" x="{0:.1f}" y="80">{2}</text>)",
                  grid.right + 27, figure_text(high), figure_text(low));
  const double base = grid.bottom + (grid.turned ? names_width(map.columns, kLongestName) + 24 : 38);
  const double height = std::max({base + 6, 84.0, double(map.row_title.size()) * kLetterWidth});
  svg += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="middle">{}</text>)", (grid.left + grid.right) / 2,
                     base, html_escaped(map.column_title));
  svg +=
      fmt::format(R"svg(<text transform="translate(12 {:.1f}) rotate(-90)" text-anchor="middle">{}</text>)svg",
                  std::max(grid.bottom, double(map.row_title.size()) * kLetterWidth) / 2, html_escaped(map.row_title));
  return fmt::format(R"(<svg class="heat" role="img" aria-label="{}" width="{:.0f}" height="{:.0f}">{}</svg>)",
                     html_escaped(map.title), grid.right + 90, height, svg);
}

}  // namespace hfm
