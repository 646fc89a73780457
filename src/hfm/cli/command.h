#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "hfm/model/model.h"
#include "hfm/outputs/output.h"
#include "hfm/parallel/context.h"
#include "hfm/sources/open_source.h"

namespace hfm {
class PretrainedNetwork;
}

namespace hfm::cli {

/// An option or argument. Parsing, `--help`, the man page and shell completion all follow from it.
struct Option {
  std::string name;   ///< "--model", or in capitals for an argument: "SOURCE". "--output" is also "-o".
  std::string value;  ///< The word for an option's value, such as "FILE", or its choices: "auto|planes". Empty: a flag.
  std::string help;
  bool required = false;
  bool many = false;  ///< An option may be repeated; an argument takes all that are left.
};

/// What was typed. The names are those of the options.
class Invocation {
 public:
  using Values = std::map<std::string, std::vector<std::string>>;
  Invocation(Context context, Values values) : context_(std::move(context)), values_(std::move(values)) {}

  const Context& context() const { return context_; }
  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> list(const std::string& name) const;
  std::string text(const std::string& name, const std::string& otherwise = "") const;
  /// These refuse a value that is no number, or out of range.
  std::optional<double> real(const std::string& name, double least = -1e300, double most = 1e300) const;
  std::optional<int64_t> whole(const std::string& name, int64_t least, int64_t most) const;

  uint64_t seed() const;
  /// An output option with `--force`. Refuses a path that an earlier call gave for another option.
  Destination destination(const std::string& name = "--output") const;
  /// For commands that take settings: those of `--config`, then those of `--set`.
  std::vector<Assignment> assignments() const;
  Recipe recipe(bool detector = false) const;
  /// For commands that read a source: SOURCE and its options.
  SourceOptions source_options() const;
  /// The same, for a source that this model is to read.
  SourceOptions source_options(const Model& model) const;

 private:
  Context context_;
  Values values_;
  mutable std::map<Path, std::string> outputs_;
};

/// A command's own options, then `--network`, and `--set` for its settings.
std::vector<Option> with_network_options(std::vector<Option> own);

/// The network of `--network`, and the recipe that the other settings give. Collective.
struct ChosenNetwork {
  explicit ChosenNetwork(const Invocation& invocation);
  /// With values mapped to suit this source. Collective.
  SharedExtractor extractor_for(const Context& context, const Source& source) const;

  std::shared_ptr<const PretrainedNetwork> network;
  Recipe recipe;
};

/// For commands that take features from either `--model` or `--network`: whether it is the latter.
/// Refuses options that do not go with the choice.
bool uses_network(const Invocation& invocation);

/// What rank 0 prints.
struct Reply {
  std::string text;                                                ///< For people.
  nlohmann::ordered_json json = nlohmann::ordered_json::object();  ///< For `--json`. It gains `seconds`.
  std::string failure;  ///< If not empty, the command ends with this message and status 1 after printing.
};

struct Command {
  std::string name;  ///< Two words for a command within another: "synth views".
  std::string summary;
  bool reads_source = false;     ///< It has the argument SOURCE, and the options for labels and lists.
  bool source_optional = false;  ///< Another option may name the source.
  bool uses_groups = false;      ///< It has `--group-pattern`.
  bool takes_settings = false;   ///< It has `--preset`, `--config` and `--set`.
  bool resumable = false;        ///< TERM, INT and USR1 make it stop with its work saved.
  std::vector<Option> options;
  std::function<Reply(const Invocation&)> run;  ///< Called on every rank.

  /// Its own options, then those that it shares with other commands.
  std::vector<Option> all_options() const;
};

/// Adds a command to the program. Each command's file has one at namespace scope.
struct Registration {
  explicit Registration(Command command);
};

/// All commands, by name.
const std::map<std::string, Command>& commands();

}  // namespace hfm::cli
