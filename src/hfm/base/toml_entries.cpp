#include "hfm/base/toml_entries.h"

#include <toml++/toml.h>

#include <algorithm>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {
namespace {

using TomlLeaf = std::pair<std::string, const toml::node*>;

void collect_leaves(const toml::table& table, const std::string& prefix, std::vector<TomlLeaf>& leaves) {
  for (const auto& [name, node] : table) {
    if (node.is_table()) {
      collect_leaves(*node.as_table(), prefix + std::string(name.str()) + ".", leaves);
    } else {
      leaves.emplace_back(prefix + std::string(name.str()), &node);
    }
  }
}

TomlEntry entry_of(const toml::node& node, const std::string& key, const std::string& file) {
  TomlEntry entry{.key = key, .origin = fmt::format("{}, line {}", file, node.source().begin.line), .file = file};
  if (const auto* table = node.as_table()) {
    entry.kind = TomlEntry::Kind::table;
    std::vector<TomlLeaf> leaves;
    collect_leaves(*table, "", leaves);
    std::ranges::stable_sort(leaves, [](const TomlLeaf& left, const TomlLeaf& right) {
      return left.second->source().begin < right.second->source().begin;
    });
    for (const auto& [name, leaf] : leaves) entry.items.push_back(entry_of(*leaf, name, file));
  } else if (const auto* list = node.as_array()) {
    entry.kind = TomlEntry::Kind::list;
    for (const toml::node& item : *list) entry.items.push_back(entry_of(item, key, file));
  } else if (const auto* text = node.as_string()) {
    entry.text = text->get();
  } else if (const auto* whole = node.as_integer()) {
    entry.text = fmt::format("{}", whole->get());
  } else if (const auto* real = node.as_floating_point()) {
    entry.text = fmt::format("{}", real->get());
  } else if (const auto* flag = node.as_boolean()) {
    entry.text = flag->get() ? "true" : "false";
  } else if (const auto* time = node.as_time()) {
    entry.text = fmt::format("{:02}:{:02}:{:02}", time->get().hour, time->get().minute, time->get().second);
  } else {
    refuse("{}: {} is a date; put it in quotes", entry.origin, key);
  }
  return entry;
}

}  // namespace

std::string TomlEntry::joined_text(std::string_view separator) const {
  if (kind == Kind::value) return text;
  std::vector<std::string> texts;
  for (const TomlEntry& item : items) {
    if (kind == Kind::table || item.kind != Kind::value)
      refuse("{}: {} must be a value or a list of values", origin, key);
    texts.push_back(item.text);
  }
  return joined(texts, separator);
}

TomlEntry parse_toml_entries(std::string_view text, const std::string& name) {
  try {
    return entry_of(toml::parse(text), "", name);
  } catch (const toml::parse_error& error) {
    refuse("{}, line {}: {}", name, error.source().begin.line, error.description());
  }
}

}  // namespace hfm
