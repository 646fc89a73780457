#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hfm {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

/// The number that all of `text` spells, with a decimal point.
std::optional<double> parse_number(std::string_view text);

/// Orders runs of digits by their value: "2" before "10".
bool natural_less(std::string_view left, std::string_view right);

/// How many letters must be added, dropped or replaced.
size_t edit_distance(std::string_view from, std::string_view to);
/// The candidate that needs the fewest edits to become `word`.
std::string nearest_word(std::string_view word, const std::vector<std::string>& candidates);

/// Such as "1 image" and "3 images".
std::string counted(size_t count, std::string_view noun);
/// Rising numbers as runs, such as "0-3,8".
std::string ranges_text(const std::vector<int>& numbers);
/// Such as "45 s", "12 min" and "3.5 h".
std::string duration_text(double seconds);
/// Such as "12 MB" and "3.5 GB".
std::string size_text(double bytes);

/// `text` with control characters escaped, so that a file's name cannot break a line or steer the terminal.
std::string printable(std::string_view text);

inline std::string_view as_bytes(const void* data, size_t size) { return {static_cast<const char*>(data), size}; }

}  // namespace hfm
