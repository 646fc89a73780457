#include "hfm/model/recipe.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "hfm/base/error.h"
#include "hfm/base/text.h"

namespace hfm {
namespace {

constexpr int kMostLayers = 64;
constexpr std::string_view kDetectorSuffix = "-detector";

const std::map<std::string, std::string_view>& preset_texts() {
  static const std::map<std::string, std::string_view> texts = {
#include "presets.inc"
  };
  return texts;
}

struct Depth {
  int layers = 0;
  void declare(Settings& settings) { settings.whole("layers", layers, 0, kMostLayers, "How many layers there are"); }
};

/// A recipe's settings, bound to its fields.
struct BoundRecipe {
  Depth depth;
  Settings settings;

  explicit BoundRecipe(Recipe& recipe) : depth{int(recipe.layers.size())} {
    settings.section("input", recipe.input).section("network", depth);
    for (size_t i = 0; i < recipe.layers.size(); ++i) settings.section(fmt::format("layer{}", i + 1), recipe.layers[i]);
    settings.section("learn", recipe.learn).section("views", recipe.views);
    settings.section("head", recipe.head).section("detector", recipe.detector);
  }
};

}  // namespace

void Recipe::apply(const std::vector<Assignment>& assignments) {
  std::optional<BoundRecipe> bound(std::in_place, *this);
  const auto set_depth = [&](size_t count) {
    if (count == layers.size()) return;
    layers.resize(count);
    bound.emplace(*this);
  };
  std::string depth_file;
  for (const Assignment& assignment : assignments) {
    if (assignment.key == "network.layers" && !assignment.file.empty()) depth_file = assignment.file;
    if (layers.size() < kMostLayers && assignment.key.starts_with(fmt::format("layer{}.", layers.size() + 1))) {
      if (!depth_file.empty() && assignment.file == depth_file) {
        refuse("{}: this is for layer {}, but network.layers is {} above; remove one of the two", assignment.origin,
               layers.size() + 1, layers.size());
      }
      set_depth(layers.size() + 1);
    }
    bound->settings.assign(assignment);
    set_depth(size_t(bound->depth.layers));
  }
}

void Recipe::check() const {
  for (size_t i = 0; i < layers.size(); ++i) layers[i].check(int(i) + 1);
  if (head.layer > int(layers.size())) refuse("head.layer is {}, but there are {} layers", head.layer, layers.size());
}

std::string Recipe::toml() const {
  Recipe copy = *this;
  return BoundRecipe(copy).settings.toml();
}

std::string Recipe::json() const {
  Recipe copy = *this;
  return BoundRecipe(copy).settings.json();
}

Recipe Recipe::from_json(const std::string& text, const std::string& origin) {
  const auto sections = nlohmann::ordered_json::parse(text);
  std::vector<Assignment> assignments;
  for (const auto& section : sections.items()) {
    for (const auto& field : section.value().items()) {
      const auto& value = field.value();
      assignments.push_back(
          {section.key() + "." + field.key(), value.is_string() ? value.get<std::string>() : value.dump(), origin});
    }
  }
  std::stable_partition(assignments.begin(), assignments.end(),
                        [](const Assignment& each) { return each.key == "network.layers"; });
  Recipe recipe;
  recipe.apply(assignments);
  recipe.check();
  return recipe;
}

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const auto& [name, text] : preset_texts()) {
    if (!name.ends_with(kDetectorSuffix)) names.push_back(name);
  }
  return names;
}

Recipe make_recipe(const std::string& preset, const std::vector<Assignment>& changes, bool detector) {
  // Each preset is parsed once, since a sweep makes thousands of recipes.
  static const std::map<std::string, Recipe> presets = [] {
    std::map<std::string, Recipe> parsed;
    for (const auto& [name, text] : preset_texts()) {
      Recipe& recipe = parsed[name];
      if (name.ends_with(kDetectorSuffix)) recipe = parsed.at(name.substr(0, name.size() - kDetectorSuffix.size()));
      std::vector<Assignment> assignments = parse_toml_assignments(text, "preset " + name);
      // Unlike a user's file, a detector's preset may drop the layers and then give its own.
      for (Assignment& each : assignments) each.file.clear();
      recipe.apply(assignments);
    }
    return parsed;
  }();
  if (!presets.contains(preset) || preset.ends_with(kDetectorSuffix)) {
    refuse("unknown preset '{}'; the presets are {}", preset, joined(preset_names(), ", "));
  }
  const auto found = presets.find(detector ? preset + std::string(kDetectorSuffix) : preset);
  if (found == presets.end()) refuse("the preset '{}' has no detector", preset);
  Recipe recipe = found->second;
  recipe.apply(changes);
  recipe.check();
  return recipe;
}

}  // namespace hfm
