#include "base/settings.h"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace hfm {
namespace {

std::string in_quotes(std::string_view text) {
  std::string out = "\"";
  for (const char letter : text) {
    const bool special = letter == '"' || letter == '\\' || static_cast<unsigned char>(letter) < ' ' || letter == 127;
    out += special ? fmt::format("\\u{:04x}", int(letter)) : std::string(1, letter);
  }
  return out + '"';
}

std::string literal(const Setting& setting) { return setting.is_text ? in_quotes(setting.get()) : setting.get(); }

/// Calls `open` where a section begins and `write` for each setting.
template <class Open, class Write>
void by_section(const std::vector<Setting>& settings, Open open, Write write) {
  std::string_view current;
  for (const Setting& setting : settings) {
    const std::string_view key = setting.key;
    const size_t dot = key.find('.');
    if (key.substr(0, dot) != current) open(current = key.substr(0, dot));
    write(key.substr(dot + 1), setting);
  }
}

std::string value_text(const toml::node& node, const std::string& origin) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* whole = node.as_integer()) return fmt::format("{}", whole->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  const auto* list = node.as_array();
  if (list == nullptr) refuse("{}: expected a number, a word or a list", origin);
  std::vector<std::string> items;
  for (const toml::node& item : *list) items.push_back(value_text(item, origin));
  return joined(items, ",");
}

using PlacedAssignment = std::pair<toml::source_position, Assignment>;

void flatten(const toml::table& table, const std::string& prefix, const std::string& file,
             std::vector<PlacedAssignment>& out) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    const std::string origin = fmt::format("{}, line {}", file, node.source().begin.line);
    if (node.is_table()) {
      flatten(*node.as_table(), key + ".", file, out);
    } else {
      out.emplace_back(node.source().begin, Assignment{key, value_text(node, origin), origin});
    }
  }
}

}  // namespace

void Settings::declare(std::string_view name, Setting setting) {
  setting.key = fmt::format("{}.{}", section_, name);
  settings_.push_back(std::move(setting));
}

void Settings::whole(std::string_view name, int& field, int least, int most, std::string_view meaning) {
  const auto set = [&field, least, most](std::string_view text) {
    const double value = parse_number(text).value_or(NAN);
    if (!(value >= least && value <= most) || value != std::floor(value)) {
      refuse("a whole number from {} to {}", least, most);
    }
    field = int(value);
  };
  declare(name, {.meaning = std::string(meaning), .get = [&field] { return std::to_string(field); }, .set = set});
}

void Settings::real(std::string_view name, double& field, double least, double most, std::string_view meaning) {
  const auto set = [&field, least, most](std::string_view text) {
    const double value = parse_number(text).value_or(NAN);
    if (!(value >= least && value <= most)) refuse("a number from {} to {}", least, most);
    field = value;
  };
  declare(name, {.meaning = std::string(meaning), .get = [&field] { return fmt::format("{}", field); }, .set = set});
}

void Settings::flag(std::string_view name, bool& field, std::string_view meaning) {
  const auto set = [&field](std::string_view text) {
    const std::string word = lower_case(text);
    if (word != "true" && word != "false") refuse("true or false");
    field = word == "true";
  };
  declare(name, {.meaning = std::string(meaning), .get = [&field] { return field ? "true" : "false"; }, .set = set});
}

void Settings::text(std::string_view name, std::string& field, std::string_view meaning) {
  declare(name, {.meaning = std::string(meaning),
                 .is_text = true,
                 .get = [&field] { return field; },
                 .set = [&field](std::string_view value) { field = value; }});
}

void Settings::declare_choice(std::string_view name, const std::vector<std::string>& words, std::string_view meaning,
                              const std::function<size_t()>& get, const std::function<void(size_t)>& set) {
  const auto choose = [words, set](std::string_view text) {
    const auto found = std::ranges::find(words, lower_case(trimmed(text)));
    if (found == words.end()) refuse("one of {}", joined(words, ", "));
    set(size_t(found - words.begin()));
  };
  declare(name, {.meaning = fmt::format("{} ({})", meaning, joined(words, " | ")),
                 .is_text = true,
                 .get = [words, get] { return words.at(get()); },
                 .set = choose});
}

void Settings::assign(const Assignment& assignment) const {
  const std::string place = assignment.origin.empty() ? "" : assignment.origin + ": ";
  const auto found = std::ranges::find(settings_, assignment.key, &Setting::key);
  if (found == settings_.end()) {
    std::vector<std::string> keys;
    for (const Setting& setting : settings_) keys.push_back(setting.key);
    refuse("{}unknown setting '{}'; did you mean '{}'?", place, assignment.key, nearest_word(assignment.key, keys));
  }
  try {
    found->set(assignment.value);
  } catch (const InputError& expected) {
    refuse("{}{} must be {}, not '{}'", place, assignment.key, expected.what(), assignment.value);
  }
}

std::string Settings::toml() const {
  std::string out;
  by_section(
      settings_, [&](std::string_view section) { out += fmt::format("{}[{}]\n", out.empty() ? "" : "\n", section); },
      [&](std::string_view name, const Setting& setting) {
        out += fmt::format("{:<28}  # {}\n", fmt::format("{} = {}", name, literal(setting)), setting.meaning);
      });
  return out;
}

std::string Settings::json() const {
  std::string out;
  by_section(
      settings_, [&](std::string_view section) { out += fmt::format("{}\"{}\":{{", out.empty() ? "" : "},", section); },
      [&](std::string_view name, const Setting& setting) {
        out += fmt::format("{}\"{}\":{}", out.back() == '{' ? "" : ",", name, literal(setting));
      });
  return out.empty() ? "{}" : "{" + out + "}}";
}

Assignment parse_assignment(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) refuse("--set {}: expected KEY=VALUE, such as layer1.planes=8", text);
  std::string_view value = trimmed(text.substr(equals + 1));
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') value = value.substr(1, value.size() - 2);
  return {std::string(trimmed(text.substr(0, equals))), std::string(value), "--set"};
}

std::vector<Assignment> parse_toml_assignments(std::string_view text, const std::string& origin) {
  std::vector<PlacedAssignment> placed;
  try {
    flatten(toml::parse(text), "", origin, placed);
  } catch (const toml::parse_error& error) {
    refuse("{}, line {}: {}", origin, error.source().begin.line, error.description());
  }
  std::ranges::stable_sort(placed, [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Assignment> assignments;
  assignments.reserve(placed.size());
  for (auto& [position, assignment] : placed) assignments.push_back(std::move(assignment));
  return assignments;
}

}  // namespace hfm
