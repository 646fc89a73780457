#include "hfm/annotations/box_list.h"

#include <algorithm>
#include <cmath>

#include "hfm/data/file_names.h"

namespace hfm {

Box box_around(std::span<const double> points) {
  if (points.size() < 2) return {};
  double left = points[0], right = left, top = points[1], bottom = top;
  for (size_t index = 2; index + 1 < points.size(); index += 2) {
    left = std::min(left, points[index]);
    right = std::max(right, points[index]);
    top = std::min(top, points[index + 1]);
    bottom = std::max(bottom, points[index + 1]);
  }
  return {left, top, right - left, bottom - top};
}

std::optional<std::vector<double>> numbers_in(std::string_view text, std::string_view separators) {
  const std::string gaps = std::string(separators) + " \t\r\n";
  std::vector<double> numbers;
  for (size_t start = text.find_first_not_of(gaps); start != std::string_view::npos;) {
    const size_t end = text.find_first_of(gaps, start);
    const std::optional<double> number = parse_number(text.substr(start, end - start));
    if (!number || !std::isfinite(*number)) return std::nullopt;
    numbers.push_back(*number);
    start = text.find_first_not_of(gaps, end);
  }
  return numbers;
}

bool has_four_numbers(std::string_view line) {
  std::string digits(line);
  std::ranges::replace_if(
      digits, [](char letter) { return letter != '.' && (letter < '0' || letter > '9'); }, ' ');
  return std::ranges::count_if(split_at(digits, ' '),
                               [](std::string_view word) { return parse_number(word).has_value(); }) >= 4;
}

bool is_set(std::string_view flag) {
  const std::string word = lower_case(trimmed(flag));
  return word == "true" || word == "yes" || parse_number(word).value_or(0) > 0;
}

std::optional<Path> with_folder_renamed(const Path& path, std::span<const std::string_view> from, const char* to) {
  for (Path folder = path; folder.has_relative_path(); folder = folder.parent_path()) {
    if (std::ranges::count(from, lower_case(folder.filename().native())) == 0) continue;
    return (folder.parent_path() / to).native() + path.native().substr(folder.native().size());
  }
  return std::nullopt;
}

std::vector<std::string> parts_for(SceneUse use, bool is_yolo) {
  if (use == SceneUse::any) return {};
  if (use == SceneUse::training) return {"trainval", "train"};
  if (is_yolo) return {"val", "test"};
  return {"test", "val"};
}

std::string shown_path(const Path& path) {
  const std::string inside = path_inside(std::filesystem::current_path(), path);
  return inside.empty() ? path.string() : inside;
}

}  // namespace hfm
