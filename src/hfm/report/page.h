#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hfm/image/image.h"
#include "hfm/report/charts.h"

namespace hfm {

/// Text as it must stand in HTML or SVG, between tags or in an attribute.
std::string html_escaped(std::string_view text);

/// A measure to four digits, such as "0.9585" or "1200". Empty for NaN.
std::string figure_text(double value);

struct PageTable {
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;  ///< Columns of numbers are aligned to the right.
  std::vector<size_t> marked_rows;
};

/// One HTML file that needs no other, no network and no scripts. Parts appear in the order in which they are added,
/// and neighbouring charts and pictures share a row. Every string is text: none is taken for markup.
class Page {
 public:
  explicit Page(std::string title, std::string subtitle = "");

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  /// A paragraph that draws the eye, for what went wrong.
  void warning(std::string_view text);
  /// Lines in a fixed-width font, folded away under `summary`.
  void listing(std::string_view summary, std::string_view text);

  struct Headline {
    std::string name, value;
  };
  /// A row of large figures.
  void headlines(const std::vector<Headline>& figures);
  void table(const PageTable& table);
  void chart(const LineChart& chart);
  void chart(const HeatMap& map);
  /// Each pixel is shown `zoom` wide, with sharp edges; 0 picks a zoom that suits the size.
  void picture(const Image& image, std::string_view caption, int zoom = 0);
  struct Item {
    Image picture;  ///< May be empty.
    std::string caption, name;
  };
  /// Small pictures side by side, each with its caption and its file's name.
  void card(std::string_view title, const std::vector<Item>& items);

  std::string html() const;

 private:
  void add_block(std::string_view html);
  void add_figure(std::string_view html, std::string_view caption);

  std::string title_, subtitle_, body_;
  bool in_figures_ = false;
};

}  // namespace hfm
