#include "hfm/files/paths.h"

#include <glob.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <optional>
#include <unordered_set>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/files/files.h"
#include "hfm/image/read_limits.h"

namespace hfm {
namespace {

std::optional<uint64_t> brace_number(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// What the text between braces stands for; nothing if it is neither a range nor a list.
std::vector<std::string> brace_choices(std::string_view inside) {
  std::vector<std::string> choices;
  const size_t dots = inside.find("..");
  const auto first = brace_number(inside.substr(0, dots));
  const auto last = dots == std::string_view::npos ? std::nullopt : brace_number(inside.substr(dots + 2));
  if (first && last) {
    const uint64_t steps = std::max(*first, *last) - std::min(*first, *last);
    if (steps >= kMostPaths) refuse("{{{}}} is past the limit of {} paths", inside, kMostPaths);
    const size_t width = inside[0] == '0' ? dots : 1;
    for (uint64_t i = 0; i <= steps; ++i) {
      choices.push_back(fmt::format("{:0{}}", *first <= *last ? *first + i : *first - i, width));
    }
  } else if (inside.find(',') != std::string_view::npos) {
    for (const std::string_view choice : split_at(inside, ',')) choices.emplace_back(choice);
  }
  return choices;
}

void expand_glob(const std::string& pattern, std::vector<std::string>& paths) {
  if (pattern.find_first_of("*?[") == std::string::npos) refuse("{}: no such file or folder", pattern);
  glob_t found{};
  ::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);  // NOLINT(concurrency-mt-unsafe): only with GLOB_TILDE
  std::vector<std::string> matches(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  if (matches.empty()) refuse("{}: no file matches", pattern);
  std::ranges::sort(matches, natural_less);
  paths.insert(paths.end(), matches.begin(), matches.end());
}

void expand_pattern(const std::string& pattern, std::vector<std::string>& paths) {
  if (paths.size() >= kMostPaths) refuse("{}: is past the limit of {} paths", pattern, kMostPaths);
  std::error_code error;
  if (std::filesystem::exists(without_member(pattern), error)) return paths.push_back(pattern);
  if (error == std::errc::permission_denied) refuse("{}: {}", pattern, error.message());
  for (size_t close = pattern.find('}'); close != std::string::npos; close = pattern.find('}', close + 1)) {
    const size_t open = pattern.rfind('{', close);
    if (open == std::string::npos) continue;
    const auto choices = brace_choices(std::string_view(pattern).substr(open + 1, close - open - 1));
    for (const std::string& choice : choices) {
      expand_pattern(pattern.substr(0, open) + choice + pattern.substr(close + 1), paths);
    }
    if (!choices.empty()) return;
  }
  expand_glob(pattern, paths);
}

}  // namespace

std::vector<std::string> expand_paths(const std::vector<std::string>& patterns) {
  if (patterns.empty()) refuse("no source is named");
  std::vector<std::string> named;
  for (const std::string& pattern : patterns) {
    if (pattern.empty()) refuse("the name of a source is empty");
    expand_pattern(pattern, named);
  }
  std::vector<std::string> paths;
  std::unordered_set<std::string> seen;
  for (std::string& path : named) {
    if (seen.insert((std::filesystem::absolute(path) / "").lexically_normal()).second) paths.push_back(std::move(path));
  }
  return paths;
}

std::string without_member(const std::string& path) {
  constexpr std::string_view kMark = ".npz:";
  const size_t mark = lower_case(path).rfind(kMark);
  return mark == std::string::npos ? path : path.substr(0, mark + kMark.size() - 1);
}

bool is_hidden(std::string_view path) {
  return std::ranges::any_of(split_at(path, '/'), [](std::string_view name) {
    return (name.starts_with('.') && name != "." && name != "..") || name == "__MACOSX" || name == "@eaDir" ||
           name == "$RECYCLE.BIN" || name == "System Volume Information" || name == "lost+found";
  });
}

std::string_view folders_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view top_folder(std::string_view path) {
  const size_t slash = path.find('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view common_folders(std::string_view left, std::string_view right) {
  return folders_of({left.begin(), std::ranges::mismatch(left, right).in1});
}

}  // namespace hfm
