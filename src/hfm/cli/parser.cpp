#include "hfm/cli/parser.h"

#include <algorithm>

#include <CLI/CLI.hpp>

#include "hfm/base/text.h"
#include "hfm/base/version.h"

namespace hfm::cli {
namespace {

void declare(CLI::App& app, const Option& option, Invocation::Values& values) {
  const std::string names = option.name == "--output" ? "-o,--output" : option.name;
  const auto keep = [&values, name = option.name](const CLI::results_t& given) {
    values[name] = given;
    return true;
  };
  const bool named = option.name.starts_with('-');
  if (named && option.value.empty()) {
    app.add_flag_callback(
        names, [keep] { keep({"true"}); }, option.help);
    return;
  }
  CLI::Option* added = app.add_option(names, keep, option.help)->required(option.required)->type_name(option.value);
  if (option.many && !named) {
    added->expected(1, -1)->allow_extra_args();
  }
  added->multi_option_policy(option.many ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::TakeLast);
}

/// The innermost command that was named.
const CLI::App& chosen(const CLI::App& app) {
  const auto inner = app.get_subcommands();
  return inner.empty() ? app : chosen(*inner.front());
}

std::string full_name(const CLI::App& app) {
  return app.get_parent() == nullptr ? app.get_name() : full_name(*app.get_parent()) + " " + app.get_name();
}

/// Refuses the first word that was not understood, suggesting the nearest that would be.
void refuse_unknown_word(const CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining();
  if (unknown.empty() || unknown.front() == "--") return;
  const std::string& word = unknown.front();
  std::vector<std::string> known;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  } else {
    for (const CLI::App* inner : app.get_subcommands(nullptr)) known.push_back(inner->get_name());
  }
  if (known.empty()) return;
  const auto begun = std::ranges::find_if(known, [&](const std::string& each) { return each.starts_with(word); });
  const std::string nearest = begun != known.end() ? *begun : nearest_word(word, known);
  const bool close = nearest.starts_with(word) || edit_distance(word.substr(0, 200), nearest) <= (word.size() + 1) / 3;
  refuse("'{}' has no '{}'; {}", full_name(app), word,
         close ? fmt::format("did you mean '{}'?", nearest) : fmt::format("see '{} --help'", full_name(app)));
}

}  // namespace

CommandLine parse_command_line(int count, const char* const* words) {
  CommandLine line;
  CLI::App program("Learns to recognise and find objects from a few examples. Try 'hfm demo'.", "hfm");
  program.set_version_flag("--version", fmt::format("hfm {}", version()))->description("Print the version");
  program.require_subcommand(1);
  std::map<std::string, CLI::App*> families;
  for (const auto& [name, command] : commands()) {
    CLI::App* parent = &program;
    const size_t space = name.find(' ');
    if (space != std::string::npos) {
      CLI::App*& family = families[name.substr(0, space)];
      if (family == nullptr) family = program.add_subcommand(name.substr(0, space))->require_subcommand(1);
      family->description(family->get_description() + (family->get_description().empty() ? "Make " : ", ") +
                          name.substr(space + 1));
      parent = family;
    }
    CLI::App* app = parent->add_subcommand(name.substr(space + 1), command.summary);
    for (const Option& option : command.all_options()) declare(*app, option, line.values);
    app->callback([&line, named = &command] { line.command = named; });
  }
  if (count == 1) return {.text = program.help()};
  try {
    std::vector<const char*> typed(words, words + count);
    if (typed[1] == std::string_view("help")) {
      typed.erase(typed.begin() + 1);
      typed.push_back("--help");
    }
    program.parse(count, typed.data());
  } catch (const CLI::Success& wish) {
    std::ostringstream text;
    program.exit(wish, text, text);
    return {.text = text.str()};
  } catch (const CLI::ParseError& error) {
    refuse_unknown_word(chosen(program));
    refuse("{}; see '{} --help'", error.what(), full_name(chosen(program)));
  }
  return line;
}

}  // namespace hfm::cli
