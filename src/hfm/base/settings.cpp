#include "hfm/base/settings.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/error.h"
#include "hfm/base/json.h"
#include "hfm/base/text.h"
#include "hfm/base/toml_entries.h"

namespace hfm {
namespace {

nlohmann::ordered_json json_value(const Setting& setting) {
  return setting.is_text ? nlohmann::ordered_json(setting.get()) : nlohmann::ordered_json::parse(setting.get());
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
  std::string_view section;
  for (const Setting& setting : settings_) {
    const std::string_view key = setting.key;
    const size_t dot = key.find('.');
    if (key.substr(0, dot) != section) {
      section = key.substr(0, dot);
      out += fmt::format("{}[{}]\n", out.empty() ? "" : "\n", section);
    }
    // TOML spells numbers, flags and quoted text as JSON does.
    const std::string line = fmt::format("{} = {}", key.substr(dot + 1), json_text(json_value(setting)));
    out += fmt::format("{:<28}  # {}\n", line, setting.meaning);
  }
  return out;
}

std::string Settings::json() const {
  nlohmann::ordered_json sections = nlohmann::ordered_json::object();
  for (const Setting& setting : settings_) {
    const size_t dot = setting.key.find('.');
    sections[setting.key.substr(0, dot)][setting.key.substr(dot + 1)] = json_value(setting);
  }
  return json_text(sections);
}

Assignment parse_assignment(std::string_view text, const std::string& origin) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) refuse("{} {}: expected KEY=VALUE, such as layer1.planes=8", origin, text);
  std::string_view value = trimmed(text.substr(equals + 1));
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') value = value.substr(1, value.size() - 2);
  return {std::string(trimmed(text.substr(0, equals))), std::string(value), origin};
}

std::vector<Assignment> parse_toml_assignments(std::string_view text, const std::string& origin) {
  std::vector<Assignment> assignments;
  for (const TomlEntry& entry : parse_toml_entries(text, origin).items) {
    assignments.push_back({entry.key, entry.joined_text(","), entry.origin, entry.file});
  }
  return assignments;
}

}  // namespace hfm
