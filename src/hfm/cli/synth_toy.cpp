#include "hfm/cli/command.h"
#include "hfm/synth/toy.h"
#include "hfm/tables/table.h"

namespace hfm::cli {
namespace {

/// The settings of a toy set are this command's options.
std::vector<Option> toy_options() {
  ToySettings defaults;
  Settings settings;
  std::vector<Option> options{{"KIND", "", "random, gauss, spiral or checkerboard", true},
                              {"--output", "FILE", "The CSV file to write", true}};
  for (const Setting& setting : settings.section("toy", defaults).all()) {
    const std::string name = setting.key.substr(setting.key.find('.') + 1);
    if (name != "kind") options.push_back({"--" + name, "N", fmt::format("{} ({})", setting.meaning, setting.get())});
  }
  return options;
}

Reply synth_toy(const Invocation& invocation) {
  ToySettings toy;
  Settings settings;
  settings.section("toy", toy).assign({"toy.kind", invocation.text("KIND"), "KIND"});
  for (const Setting& setting : settings.all()) {
    const std::string option = "--" + setting.key.substr(setting.key.find('.') + 1);
    if (invocation.has(option)) settings.assign({setting.key, invocation.text(option), option});
  }
  toy.check();
  const Destination destination = invocation.destination();
  const FileOutput output(
      invocation.context(), destination,
      {"synth toy", {{"settings", settings_key(toy)}, {"seed", std::to_string(invocation.seed())}}});
  invocation.context().group.on_root([&] {
    write_file(destination.path, table_csv(make_toy(toy, invocation.seed())));
    output.finish();
  });
  return {fmt::format("wrote {} points in {} classes to {}\n", toy.points, toy.classes, destination.path.string()),
          {{"points", toy.points}, {"classes", toy.classes}, {"dimensions", toy.dimensions}}};
}

const Registration kSynthToy({.name = "synth toy",
                              .summary = "Write a labelled set of points of known difficulty",
                              .options = toy_options(),
                              .run = synth_toy});

}  // namespace
}  // namespace hfm::cli
