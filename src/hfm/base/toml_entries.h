#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hfm {

/// A piece of a TOML file, with its keys in the order written and its place for messages.
struct TomlEntry {
  enum class Kind { value, list, table };

  Kind kind = Kind::value;
  std::string key;  ///< Keys of tables within tables are joined by dots, so a table holds only values and lists.
  std::string text;
  std::string origin, file;  ///< The first has the line too.
  std::vector<TomlEntry> items;

  /// A value, or those of a list with `separator` between them. Refuses anything deeper.
  std::string joined_text(std::string_view separator) const;
};

/// The whole file, as a table. `name` stands in messages.
TomlEntry parse_toml_entries(std::string_view text, const std::string& name);

}  // namespace hfm
