#include "hfm/cli/command.h"

namespace hfm::cli {
namespace {

Reply config(const Invocation& invocation) {
  const Recipe recipe = invocation.recipe(invocation.has("--detector"));
  return {recipe.toml(), nlohmann::ordered_json::parse(recipe.json())};
}

const Registration kConfig({.name = "config",
                            .summary = "Print every setting, with its value and meaning, as TOML",
                            .takes_settings = true,
                            .options = {{"--detector", "", "The settings of 'train --detector'"}},
                            .run = config});

}  // namespace
}  // namespace hfm::cli
