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
    settings.section("head", recipe.head).section("choose", recipe.choose).section("detector", recipe.detector);
  }
};

/// Turns off the choice of whatever `changes` name. A file that names a choice too, as those from `toml` do, keeps it
/// for as long as its values are those of `usual` or `graded`, the presets that choose.
void keep_what_is_named(Recipe& recipe, const std::vector<Assignment>& changes, Recipe usual, Recipe graded) {
  const auto value_in = [](Recipe& some, const std::string& key) {
    const BoundRecipe bound(some);
    const auto found = std::ranges::find(bound.settings.all(), key, &Setting::key);
    return found == bound.settings.all().end() ? "" : found->get();
  };
  const auto is_unedited = [&](const std::string& key) {
    return value_in(recipe, key) == value_in(recipe.choose.recipe ? usual : graded, key) ||
           value_in(recipe, key) == value_in(usual, key);
  };
  const auto keep = [&](bool& chooses, const std::string& name, std::initializer_list<std::string_view> prefixes) {
    const bool asked = std::ranges::count(changes, "choose." + name, &Assignment::key) > 0;
    for (const Assignment& change : changes) {
      if (!chooses ||
          std::ranges::none_of(prefixes, [&](std::string_view each) { return change.key.starts_with(each); }))
        continue;
      chooses = asked && is_unedited(change.key);
    }
  };
  ChoiceSettings& choose = recipe.choose;
  keep(choose.recipe, "recipe",
       {"layer", "network.", "learn.", "head.layer", "head.centres", "head.empty", "head.blend"});
  if (recipe.head.holdout > 0) keep(choose.recipe, "recipe", {"head.holdout"});
  if (recipe.head.kind != HeadKind::kernel && std::ranges::count(changes, "choose.recipe", &Assignment::key) == 0)
    choose.recipe = false;
  keep(choose.blend, "blend", {"layer", "network.", "head.blend"});
  keep(choose.scaling, "scaling", {"head.scaling"});
  keep(choose.width, "width", {"head.width"});
  keep(choose.ridge, "ridge", {"head.ridge"});
  keep(choose.mirror, "mirror", {"views.mirror"});
  keep(choose.turns, "turns", {"views.turns"});
  keep(choose.distortions, "distortions",
       {"views.rotate", "views.scale", "views.shift", "views.shear", "views.elastic", "views.lighting"});
}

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
  if (360 % views.turns != 0) refuse("views.turns is {}, but must divide 360", views.turns);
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
      if (name == "default") recipe.apply(parse_toml_assignments(preset_texts().at("quick"), "preset quick"));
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
  keep_what_is_named(recipe, changes, presets.at("default"), presets.at("graded"));
  if (detector) recipe.choose = {};
  recipe.check();
  return recipe;
}

}  // namespace hfm
