#include <algorithm>
#include <array>

#include "hfm/base/error.h"
#include "hfm/report/chart_text.h"
#include "hfm/report/charts.h"
#include "hfm/report/page.h"

namespace hfm {
namespace {

constexpr double kChartWidth = 540, kChartHeight = 330;
constexpr double kPlotLeft = 62, kPlotRight = 520, kPlotTop = 10, kPlotBottom = 284;
constexpr size_t kMostMarkers = 40, kLongestCategory = 20;

// After Okabe and Ito: told apart with any kind of colour vision, on light and dark ground.
constexpr std::array kSeriesColors = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#8c6bd1", "#858585"};
constexpr std::array kSeriesDashes = {"none", "2 3", "9 3 2 3"};

struct ChartPoint {
  double x, y, error;
};

struct Tick {
  double value;
  std::string text;
};

bool fits_axis(double value, const Axis& axis) { return std::isfinite(value) && (!axis.logarithmic || value > 0); }

/// Turns the values on an axis into pixels.
class AxisScale {
 public:
  AxisScale(const Axis& axis, const std::vector<double>& values, double first_pixel, double last_pixel)
      : axis_(axis), first_pixel_(first_pixel), last_pixel_(last_pixel) {
    if (!axis.categories.empty()) {
      low_ = -0.5;
      high_ = double(axis.categories.size()) - 0.5;
      return;
    }
    if (!values.empty()) {
      low_ = along(std::ranges::min(values));
      high_ = along(std::ranges::max(values));
    }
    const double flat = 1e-9 * std::abs(high_);
    const double margin = high_ - low_ > flat ? (high_ - low_) * 0.04 : std::max(std::abs(high_) * 0.05, 0.05);
    low_ = fits_axis(axis.low, axis) ? along(axis.low) : low_ - margin;
    high_ = fits_axis(axis.high, axis) ? along(axis.high) : high_ + margin;
    if (high_ <= low_) high_ = low_ + 1;
  }

  double pixel(double value) const {
    const double share = fits_axis(value, axis_) ? (along(value) - low_) / (high_ - low_) : 0;
    return std::lerp(first_pixel_, last_pixel_, std::clamp(share, 0.0, 1.0));
  }

  std::vector<Tick> ticks() const {
    std::vector<Tick> found;
    if (const size_t count = axis_.categories.size(); count > 0) {
      const size_t step = divide_up(count, size_t{24});
      for (size_t place = 0; place < count; place += step) {
        found.push_back({double(place), shortened(axis_.categories[place], kLongestCategory)});
      }
      return found;
    }
    const auto add = [&](double value) { found.push_back({value, figure_text(value)}); };
    if (axis_.logarithmic && high_ - low_ >= 1) {
      const int step = int((high_ - low_) / 8) + 1;
      for (int power = int(std::floor(low_)); power <= high_; power += step) {
        for (const int factor : {1, 2, 5}) {
          const double value = factor * std::pow(10.0, power);
          const bool inside = along(value) >= low_ - 1e-9 && along(value) <= high_ + 1e-9;
          if (inside && (factor == 1 || high_ - low_ < 2.7)) add(value);
        }
      }
      return found;
    }
    const double low = axis_.logarithmic ? std::pow(10, low_) : low_;
    const double high = axis_.logarithmic ? std::pow(10, high_) : high_;
    const double least_step = (high - low) / 7, decade = std::pow(10, std::floor(std::log10(least_step)));
    const double step = decade * (least_step > 5 * decade ? 10 : least_step > 2 * decade ? 5 : 2);
    for (auto count = int64_t(std::ceil(low / step - 1e-9)); double(count) <= high / step + 1e-9; ++count) {
      found.push_back({double(count) * step, fmt::format("{:.7g}", double(count) * step)});
    }
    return found;
  }

 private:
  double along(double value) const { return axis_.logarithmic ? std::log10(value) : value; }

  const Axis& axis_;
  double first_pixel_, last_pixel_;
  double low_ = 0, high_ = 1;
};

std::vector<ChartPoint> drawable_points(const Series& series, const LineChart& chart) {
  std::vector<ChartPoint> points;
  for (size_t index = 0; index < std::min(series.x.size(), series.y.size()); ++index) {
    if (!fits_axis(series.x[index], chart.x) || !fits_axis(series.y[index], chart.y)) continue;
    const bool has_error = index < series.error.size() && std::isfinite(series.error[index]);
    points.push_back({series.x[index], series.y[index], has_error ? series.error[index] : 0});
  }
  return points;
}

/// The extra height for categories that have to stand upright; 0 if they fit side by side.
double upright_room(const Axis& axis) {
  const double widest = names_width(axis.categories, kLongestCategory);
  return widest * double(axis.categories.size()) > kPlotRight - kPlotLeft ? widest : 0;
}

std::string axes_svg(const LineChart& chart, const AxisScale& across, const AxisScale& up) {
  std::string svg;
  for (const Tick& tick : across.ticks()) {
    svg += fmt::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", across.pixel(tick.value), kPlotTop, kPlotBottom);
    svg += name_below(across.pixel(tick.value), kPlotBottom, tick.text, upright_room(chart.x) > 0);
  }
  for (const Tick& tick : up.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text class="tick" x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
        up.pixel(tick.value), kPlotLeft, kPlotRight, kPlotLeft - 6, html_escaped(tick.text));
  }
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (kPlotLeft + kPlotRight) / 2,
                     kChartHeight + upright_room(chart.x) - 8, html_escaped(chart.x.title));
  return svg + fmt::format(R"svg(<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
                           (kPlotTop + kPlotBottom) / 2, html_escaped(chart.y.title));
}

std::string series_svg(const Series& series, const std::vector<ChartPoint>& points, std::string_view dashes,
                       const AxisScale& across, const AxisScale& up) {
  const auto corner = [&](double x, double y) { return fmt::format("{:.1f},{:.1f} ", across.pixel(x), up.pixel(y)); };
  const bool dense = series.joined && points.size() > kMostMarkers;
  std::string line, band, marks, previous;
  for (const auto& [x, y, error] : points) {
    if (std::string next = corner(x, y); next != previous) line += previous = std::move(next);
    if (dense) continue;
    if (error > 0) {
      marks += fmt::format(R"(<path class="error" d="M{0:.1f} {1:.1f}m-3 0h6m-3 0V{2:.1f}m-3 0h6"/>)", across.pixel(x),
                           up.pixel(y - error), up.pixel(y + error));
    }
    if (series.dashed && series.joined && points.size() > 1) continue;
    marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{} {}{}</title></circle>)", across.pixel(x),
                         up.pixel(y), html_escaped(series.name), figure_text(y),
                         error > 0 ? " ± " + figure_text(error) : "");
  }
  if (dense && !series.error.empty()) {
    for (const ChartPoint& point : points) band += corner(point.x, point.y + point.error);
    for (auto point = points.rbegin(); point != points.rend(); ++point)
      band += corner(point->x, point->y - point->error);
    band = fmt::format(R"(<polygon class="error" stroke="none" opacity=".18" points="{}"/>)", band);
  }
  if (!series.joined) return marks;
  return fmt::format(R"({}<polyline fill="none" stroke-width="1.8" stroke-dasharray="{}" points="{}"/>{})", band,
                     dashes, line, marks);
}

}  // namespace

std::string chart_html(const LineChart& chart) {
  std::vector<std::vector<ChartPoint>> points;
  std::vector<double> xs, ys;
  for (const Series& series : chart.series) {
    for (const auto& [x, y, error] : points.emplace_back(drawable_points(series, chart))) {
      xs.push_back(x);
      ys.push_back(y + error);
      ys.push_back(fits_axis(y - error, chart.y) ? y - error : y);
    }
  }
  const AxisScale across(chart.x, xs, kPlotLeft, kPlotRight), up(chart.y, ys, kPlotBottom, kPlotTop);
  std::string svg = axes_svg(chart, across, up), legend;
  for (size_t index = 0; index < chart.series.size(); ++index) {
    const Series& series = chart.series[index];
    const char* color = kSeriesColors[index % kSeriesColors.size()];
    const char* dashes = series.dashed ? "6 4" : kSeriesDashes[index / kSeriesColors.size() % kSeriesDashes.size()];
    svg += fmt::format(R"(<g class="series" stroke="{0}" fill="{0}">{1}</g>)", color,
                       series_svg(series, points[index], dashes, across, up));
    if (series.name.empty()) continue;
    legend += fmt::format(
        R"(<li><svg width="22" height="10"><path d="M0 5h22" stroke="{}" stroke-width="3" stroke-dasharray="{}"/></svg>{}</li>)",
        color, dashes, html_escaped(series.name));
  }
  return fmt::format(
      R"(<svg class="lines" role="img" aria-label="{}" width="{}" height="{}">{}</svg><ul class="legend">{}</ul>)",
      html_escaped(chart.title), kChartWidth, kChartHeight + upright_room(chart.x), svg, legend);
}

}  // namespace hfm
