#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "hfm/cli/command.h"
#include "hfm/parallel/log.h"

namespace hfm::cli {

/// The library's message, with `label_pattern` as --label-pattern wherever the command has that option.
std::string with_options(std::string message, const Command& command);

/// Writes to standard error. Ranks but the first write only their warnings.
class TerminalLog : public Log {
 public:
  TerminalLog(const Command& command, bool is_root) : command_(command), is_root_(is_root) {}

  void note(std::string_view line) override;
  void warn(std::string_view line) override;
  void describe_input(std::string_view topic, std::string_view line) override;
  /// Short work shows nothing.
  ProgressBar start_progress(const std::string& title, size_t total, size_t done) override;

  /// The lines on how the input was understood, by topic.
  const nlohmann::ordered_json& input() const { return input_; }

 private:
  const Command& command_;
  bool is_root_;
  nlohmann::ordered_json input_;
};

}  // namespace hfm::cli
