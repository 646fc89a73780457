#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hfm/files/files.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// Reads a table as people save it: with a byte-order mark, any line ends, commas, semicolons or tabs, quotes, a title
/// above the header, empty rows and stray spaces.
///
///     CsvReader csv(path);
///     const size_t x = csv.column("x");
///     while (csv.next()) use(csv.number(x));
class CsvReader {
 public:
  /// Refuses a file that is missing, empty or not text. It may be packed with gzip.
  explicit CsvReader(const Path& path);
  /// `name` stands in messages.
  CsvReader(std::string name, std::string bytes);

  const std::string& name() const { return name_; }
  /// The first row below any title.
  const std::vector<std::string>& header() const { return header_; }
  /// The column with this name, in any case. Refuses a name that stands twice.
  std::optional<size_t> find_column(std::string_view name) const;
  /// The same, but refuses a missing column, listing those that there are.
  size_t column(std::string_view name) const;

  /// For tables whose text must match names elsewhere. Excel saves plain "CSV" in the old encoding of its language.
  void note_if_not_utf8(const Context& context) const;
  /// For tables of numbers: if no separator was found, spaces part the cells, as `numpy.savetxt` writes them.
  void fall_back_to_spaces();

  /// Goes back, so that `next` gives the row below the header, or with `has_header` false the first row itself.
  void restart(bool has_header = true);
  /// Moves to the next row that is not empty. Refuses one that is wider than the header.
  bool next();

  /// The line of the file on which this row begins, from 1.
  size_t line() const { return row_.line; }
  /// Empty where the row ends early. Spaces around a cell are dropped, unless they stand inside quotes.
  const std::string& text(size_t column) const { return row_.cells[column]; }
  /// The cell as a label. Empty for the marks of a missing value, such as NA, unless they stand inside quotes.
  std::string label(size_t column) const;
  /// A finite number, with a decimal point or comma. Refuses anything else, and what could be read in two ways.
  double number(size_t column);
  /// Refuses the file, naming this line and the column.
  [[noreturn]] void reject(size_t column, std::string_view cause) const;

 private:
  struct Row {
    std::vector<std::string> cells;  ///< Kept from row to row; those from `count` on are stale.
    size_t count = 0, used = 0;      ///< All cells, and those up to the last that is not empty.
    std::vector<bool> quoted;
    size_t line = 0;
    bool open_quote = false, stray_quote = false;
  };
  struct Place {
    size_t offset = 0, line = 1;
  };

  bool read_row(Place& place, char separator, Row& row) const;
  bool read_quoted(Place& place, std::string& cell) const;
  std::vector<Row> first_rows(char separator) const;
  void choose_separator();
  void find_header();
  bool marks_decimals(char mark, size_t column) const;

  std::string name_, bytes_;
  char separator_ = ',';
  char decimal_mark_ = 0;  ///< The first that `number` met.
  Place top_, place_;
  bool has_header_ = true;
  std::vector<std::string> header_;
  Row row_;
};

/// The number that a cell spells, with a decimal point or comma. It may be NaN or infinite.
std::optional<double> cell_number(std::string_view cell);

/// One row, with its line end. Cells are quoted where needed, and what a spreadsheet would take for a formula gets an
/// apostrophe in front, which CsvReader takes off again. Plain numbers stay as they are; format them with fmt first.
std::string csv_row(const std::vector<std::string>& cells);

}  // namespace hfm
