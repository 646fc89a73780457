#pragma once

// What the columns of a table are called in practice. Lists, label files and tables of numbers all ask here.

#include <optional>
#include <string>
#include <vector>

#include "hfm/tables/csv.h"

namespace hfm {

/// Whether a heading is empty, or what pandas calls an unnamed index once it has read it.
bool is_unnamed(const std::string& heading);
/// Such as "id", "filename" and "image_path".
bool is_name_heading(const std::string& heading);
/// The column headed "label", else "class", "target" or the like.
std::optional<size_t> find_label_heading(const CsvReader& csv);

/// The column that the user names by its heading, or by its number from 1. Refuses one that is not there.
size_t named_column(const CsvReader& csv, bool headed, const std::string& name);
/// For messages: "column 'kind'", or "column 3".
std::string column_text(const CsvReader& csv, bool headed, size_t column);

/// Whether these only count up from 0 or 1.
bool counts_rows(const std::vector<std::string>& cells);
bool is_fraction(const std::string& cell);

}  // namespace hfm
