#include "hfm/report/page.h"

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>
#include <utility>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/codecs/codecs.h"

namespace hfm {
namespace {

constexpr std::string_view kStyle = R"css(
:root { color-scheme: light dark; --ink: #1c2430; --faint: #5d6877; --line: #dfe3e9; --back: #f6f7f9; --card: #fff;
  --mark: #e3f1e6; --alarm: #b3261e }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ee; --faint: #9aa5b4; --line: #333c49; --back: #14181e;
  --card: #1d232c; --mark: #21402b; --alarm: #ff8a80 } }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 32px 24px; max-width: 1220px; background: var(--back); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
h1 { margin: 0; font-size: 28px }
h2 { margin: 36px 0 12px; font-size: 19px }
header p, footer { color: var(--faint); margin: 4px 0 20px }
footer { margin-top: 40px; font-size: 13px }
.warning { border-left: 4px solid var(--alarm); padding: 8px 14px; background: var(--card) }
.headlines, .figures { display: flex; flex-wrap: wrap; gap: 16px; margin: 16px 0; align-items: flex-start }
.headlines div, figure, .table, details { background: var(--card); border: 1px solid var(--line); border-radius: 8px }
.headlines div { padding: 10px 18px; min-width: 120px; max-width: 100% }
dt { color: var(--faint); font-size: 13px }
dd { margin: 0; font-size: 24px; font-weight: 600 }
figure { margin: 0; padding: 12px; max-width: 100%; width: min-content; overflow-x: auto }
figcaption { font-weight: 600; margin-bottom: 6px; min-width: 160px }
img, svg { display: block }
img { image-rendering: pixelated }
figure:has(.items) { padding: 10px }
figure:has(.items) figcaption { min-width: 0; font-size: 14px; overflow-wrap: anywhere }
.items { display: flex; gap: 10px; font-size: 12px; line-height: 1.35 }
.items > div { width: 152px; overflow-wrap: anywhere }
.items img { width: 152px; height: 128px; object-fit: contain; image-rendering: auto; margin-bottom: 4px }
.items small { display: block; color: var(--faint); font-size: 11px; user-select: all }
svg { font-size: 12px; fill: var(--ink) }
svg .grid { stroke: var(--line) }
svg .tick { fill: var(--faint) }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; font-size: 13px; margin: 6px 0 0; padding: 0; list-style: none }
.legend svg { display: inline; margin-right: 5px }
.table { max-height: 560px; overflow: auto; margin: 16px 0; width: fit-content; max-width: 100% }
table { width: max-content; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 14px; max-width: 640px; text-align: left }
th { position: sticky; top: 0; background: var(--card); box-shadow: 0 1px var(--line) }
tr + tr td { border-top: 1px solid var(--line) }
.number { text-align: right; white-space: nowrap }
.marked { background: var(--mark); font-weight: 600 }
details { padding: 8px 14px; margin: 16px 0 }
summary { cursor: pointer }
pre { overflow-x: auto; font-size: 13px }
)css";

std::string base64(const std::string& bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<std::string::const_iterator, 6, 8>>;
  std::string text(Digits(bytes.begin()), Digits(bytes.end()));
  text.resize(round_up(text.size(), size_t{4}), '=');
  return text;
}

/// Whether a column's cells begin with numbers, as "0.95 ± 0.01" and "12%" do.
bool holds_numbers(const PageTable& table, size_t column) {
  return std::ranges::all_of(table.rows, [column](const std::vector<std::string>& row) {
    if (column >= row.size() || row[column].empty()) return true;
    return parse_number(row[column].substr(0, row[column].find_first_of(" %"))).has_value();
  });
}

}  // namespace

std::string html_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += fmt::format("&#{};", int{letter});
    }
  }
  return escaped;
}

std::string figure_text(double value) {
  if (std::isnan(value)) return "";
  const bool long_whole = std::abs(value) >= 1000 && std::abs(value) < 1e12;
  return long_whole ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

Page::Page(std::string title, std::string subtitle) : title_(std::move(title)), subtitle_(std::move(subtitle)) {}

void Page::add_block(std::string_view html) {
  if (std::exchange(in_figures_, false)) body_ += "</div>\n";
  body_ += fmt::format("{}\n", html);
}

void Page::add_figure(std::string_view html, std::string_view caption) {
  if (!std::exchange(in_figures_, true)) body_ += "<div class=\"figures\">\n";
  body_ += fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", html_escaped(caption), html);
}

void Page::heading(std::string_view text) { add_block(fmt::format("<h2>{}</h2>", html_escaped(text))); }

void Page::paragraph(std::string_view text) { add_block(fmt::format("<p>{}</p>", html_escaped(text))); }

void Page::warning(std::string_view text) { add_block(fmt::format("<p class=\"warning\">{}</p>", html_escaped(text))); }

void Page::listing(std::string_view summary, std::string_view text) {
  add_block(
      fmt::format("<details><summary>{}</summary><pre>{}</pre></details>", html_escaped(summary), html_escaped(text)));
}

void Page::headlines(const std::vector<Headline>& figures) {
  std::string html = "<dl class=\"headlines\">";
  for (const auto& [name, value] : figures) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", html_escaped(name), html_escaped(value));
  }
  add_block(html + "</dl>");
}

void Page::table(const PageTable& table) {
  std::vector<std::string_view> alignments;
  std::string html = "<div class=\"table\" tabindex=\"0\"><table><thead><tr>";
  for (size_t column = 0; column < table.header.size(); ++column) {
    alignments.emplace_back(holds_numbers(table, column) ? " class=\"number\"" : "");
    html += fmt::format("<th{}>{}</th>", alignments.back(), html_escaped(table.header[column]));
  }
  html += "</tr></thead><tbody>\n";
  for (size_t index = 0; index < table.rows.size(); ++index) {
    const std::vector<std::string>& row = table.rows[index];
    html += std::ranges::count(table.marked_rows, index) > 0 ? "<tr class=\"marked\">" : "<tr>";
    for (size_t column = 0; column < alignments.size(); ++column) {
      html += fmt::format("<td{}>{}</td>", alignments[column], column < row.size() ? html_escaped(row[column]) : "");
    }
    html += "</tr>\n";
  }
  add_block(html + "</tbody></table></div>");
}

void Page::chart(const LineChart& chart) { add_figure(chart_html(chart), chart.title); }

void Page::chart(const HeatMap& map) { add_figure(chart_html(map), map.title); }

void Page::picture(const Image& image, std::string_view caption, int zoom) {
  if (image.pixels.empty()) return;
  if (zoom == 0) zoom = std::clamp(540 / std::max(image.shape.width, image.shape.height), 1, 8);
  add_figure(
      fmt::format(R"(<img alt="{}" width="{}" height="{}" src="data:image/png;base64,{}">)", html_escaped(caption),
                  image.shape.width * zoom, image.shape.height * zoom, base64(encode_png(image))),
      caption);
}

void Page::card(std::string_view title, const std::vector<Item>& items) {
  std::string html = "<div class=\"items\">";
  for (const auto& [picture, caption, name] : items) {
    const std::string tag = picture.pixels.empty() ? ""
                                                   : fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)",
                                                                 html_escaped(name), base64(encode_png(picture)));
    html += fmt::format("<div>{}{}<small>{}</small></div>", tag, html_escaped(caption), html_escaped(name));
  }
  add_figure(html + "</div>", title);
}

std::string Page::html() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{0}</title><style>{1}</style></head>
<body><header><h1>{0}</h1><p>{2}</p></header>
<main>
{3}{4}</main><footer>Made by hfm {5}</footer></body></html>
)",
                     html_escaped(title_), kStyle, html_escaped(subtitle_), body_, in_figures_ ? "</div>" : "",
                     version());
}

}  // namespace hfm
