// The man page and shell completion, from the same declarations as --help.

#include <algorithm>
#include <set>

#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/cli/command.h"

namespace hfm::cli {
namespace {

std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char letter : text) out += letter == '-' ? "\\-" : letter == '\\' ? "\\e" : std::string(1, letter);
  return out;
}

std::string roff_option(const Option& option) {
  const std::string names = option.name == "--output" ? "-o, --output" : option.name;
  return fmt::format(".TP\n\\fB{}\\fR {}\n{}\n", roff(names), roff(option.value), roff(option.help));
}

Reply print_manual(const Invocation& /*invocation*/) {
  std::string page = fmt::format(
      ".TH HFM 1 \"\" \"hfm {}\"\n.SH NAME\nhfm \\- learn to recognise and find objects from a few examples\n"
      ".SH SYNOPSIS\n\\fBhfm\\fR COMMAND [OPTIONS]\n.SH DESCRIPTION\n"
      "Every command runs alone, under mpirun, or under srun \\-\\-mpi=pmix, with the same arguments.\n.SH COMMANDS\n",
      version());
  for (const auto& [name, command] : commands()) {
    page += fmt::format(".SS hfm {}{}\n{}.\n", name, command.reads_source ? " SOURCE..." : "", roff(command.summary));
    if (command.takes_settings) page += "It takes the options for settings.\n";
    if (command.uses_groups) page += "It takes the options for groups.\n";
    for (const Option& option : command.options) page += roff_option(option);
  }
  const std::vector<Option> common = Command().all_options();
  const auto section = [&](const char* title, const Command& kind, size_t left_out) {
    const std::vector<Option> options = kind.all_options();
    page += fmt::format(".SH {}\n", title);
    for (size_t i = 0; i + left_out < options.size(); ++i) page += roff_option(options[i]);
  };
  section("OPTIONS FOR SOURCES", {.reads_source = true}, common.size());
  section("OPTIONS FOR GROUPS", {.uses_groups = true}, common.size());
  section("OPTIONS FOR SETTINGS", {.takes_settings = true}, common.size());
  section("OPTIONS OF EVERY COMMAND", {}, 0);
  page += ".SH ENVIRONMENT\n" +
          roff_option({"HFM_ISA", "", "The best instruction set to use, such as avx512, avx2 or portable"}) +
          ".SH EXIT STATUS\n0 done; 2 wrong usage or unusable input; 75 stopped by a signal with its work saved, or "
          "128 plus the signal with nothing new saved; "
          "1 anything else.\n";
  return {page, {{"manual", page}}};
}

/// Cases of the script's `case`, on "COMMAND:PREVIOUS WORD".
std::string completion_cases(const Command& command) {
  std::string cases;
  std::vector<std::string> words;
  for (const Option& option : command.all_options()) {
    if (!option.name.starts_with('-')) continue;
    words.push_back(option.name);
    if (option.value.find('|') == std::string::npos || option.value != lower_case(option.value)) continue;
    std::string choices = option.value;
    std::ranges::replace(choices, '|', ' ');
    cases += fmt::format("    '{}:{}') words='{}' ;;\n", command.name, option.name, choices);
  }
  return cases + fmt::format("    '{}:'*) [[ $2 == -* ]] && words='--help {}' ;;\n", command.name, joined(words, " "));
}

Reply print_completion(const Invocation& /*invocation*/) {
  std::map<std::string, std::vector<std::string>> families;
  std::set<std::string> first_words;
  std::string cases;
  for (const auto& [name, command] : commands()) {
    const size_t space = name.find(' ');
    first_words.insert(name.substr(0, space));
    if (space != std::string::npos) families[name.substr(0, space)].push_back(name.substr(space + 1));
    cases += completion_cases(command);
  }
  std::string script = "_hfm() {\n  local command=${COMP_WORDS[1]} words=\n";
  for (const auto& [family, members] : families) {
    script += fmt::format("  [[ $command == {} && $COMP_CWORD -gt 2 ]] && command+=\" ${{COMP_WORDS[2]}}\"\n", family);
    cases += fmt::format("    '{}:'*) words='{}' ;;\n", family, joined(members, " "));
  }
  std::vector<std::string> keys;
  const auto sections = nlohmann::ordered_json::parse(make_recipe("default").json());
  for (const auto& section : sections.items()) {
    for (const auto& field : section.value().items()) keys.push_back(section.key() + "." + field.key());
  }
  script += fmt::format(
      "  case $command:$3 in\n    *:--set) words='{}'; compopt -o nospace 2>/dev/null ;;\n{}  esac\n"
      "  ((COMP_CWORD == 1)) && words='{}'\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\ncomplete -o default -F _hfm hfm\n",
      joined(keys, "= ") + "=", cases, joined({first_words.begin(), first_words.end()}, " "));
  return {script, {{"completion", script}}};
}

const Registration kManual({.name = "manual", .summary = "Print the man page", .run = print_manual});
const Registration kCompletion({.name = "completion",
                                .summary = "Print the script for completion in bash: source <(hfm completion)",
                                .run = print_completion});

}  // namespace
}  // namespace hfm::cli
