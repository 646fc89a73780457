#pragma once

#include <string>

#include "hfm/cli/command.h"

namespace hfm::cli {

/// A command with its values, or else text to print: the help or the version.
struct CommandLine {
  const Command* command = nullptr;
  Invocation::Values values;
  std::string text;
};

/// Refuses wrong usage.
CommandLine parse_command_line(int count, const char* const* words);

}  // namespace hfm::cli
