#include "hfm/cli/command.h"

#include <cmath>

#include "hfm/base/text.h"
#include "hfm/extractors/pretrained_extractor.h"
#include "hfm/files/input_watch.h"
#include "hfm/runtime/network_file.h"
#include "hfm/train/train_pretrained.h"

namespace hfm::cli {
namespace {

constexpr uint64_t kLargestConfig = 1 << 20;

std::map<std::string, Command>& registry() {
  static std::map<std::string, Command> registered;
  return registered;
}

}  // namespace

Registration::Registration(Command command) {
  const std::string name = command.name;
  registry().emplace(name, std::move(command));
}

const std::map<std::string, Command>& commands() { return registry(); }

std::vector<Option> Command::all_options() const {
  std::vector<Option> all;
  const auto add = [&all](const std::vector<Option>& more) { all.insert(all.end(), more.begin(), more.end()); };
  if (reads_source)
    add({{"SOURCE", "", "A folder, images, tar or zip archives, a list, a table, IDX, .npy or extracted features",
          !source_optional, true}});
  add(options);
  if (reads_source) {
    add({{"--labels", "FILE", "Labels in order, or joined by name: a table, text or an array"},
         {"--label-pattern", "REGEX", "Take each label from the path: the pattern's first group"},
         {"--path-column", "NAME", "A list's or label file's column of names, or 'none'"},
         {"--label-column", "NAME", "A list's or table's column of labels (label)"},
         {"--ignore-column", "NAME", "A table's column that is no feature, by name or number", false, true},
         {"--root", "DIR", "Where a list's paths start (the list's folder)"},
         {"--max-unreadable", "SHARE", "Fail if more images than this are unreadable: 0.05 or 5% (1%)"}});
  }
  if (uses_groups) {
    add({{"--group-pattern", "REGEX", "Mark images that belong together: the pattern's first group in the path"}});
  }
  if (takes_settings) {
    add({{"--preset", joined(preset_names(), "|"), "The settings to start from (default)"},
         {"--config", "FILE", "Settings in TOML, as 'hfm config' prints them", false, true},
         {"--set", "KEY=VALUE", "Change one setting, such as layer1.planes=8", false, true}});
  }
  add({{"--seed", "N", "Seed of all random choices (1)"},
       {"--threads", "N", "Threads in each rank (OMP_NUM_THREADS, else the rank's share of the cores)"},
       {"--parallel", "auto|planes|images", "What the threads divide; the result is the same"},
       {"--json", "", "Print one JSON object"},
       {"--costs", "", "Add to --json each rank's processor time and bytes sent"},
       {"--force", "", "Replace an output that other settings or inputs made"}});
  return all;
}

std::vector<std::string> Invocation::list(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

std::string Invocation::text(const std::string& name, const std::string& otherwise) const {
  return has(name) ? values_.at(name).back() : otherwise;
}

std::optional<double> Invocation::real(const std::string& name, double least, double most) const {
  if (!has(name)) return std::nullopt;
  const double value = parse_number(text(name)).value_or(NAN);
  if (std::isnan(value)) refuse("{} must be a number, not '{}'", name, text(name));
  if (value < least || value > most) refuse("{} must be from {} to {}, not {}", name, least, most, text(name));
  return value;
}

std::optional<int64_t> Invocation::whole(const std::string& name, int64_t least, int64_t most) const {
  const std::optional<double> value = real(name, double(least), double(most));
  if (!value) return std::nullopt;
  if (*value != std::floor(*value)) refuse("{} must be a whole number, not {}", name, text(name));
  return int64_t(*value);
}

uint64_t Invocation::seed() const { return uint64_t(whole("--seed", 0, (int64_t{1} << 53) - 1).value_or(1)); }

Destination Invocation::destination(const std::string& name) const {
  Destination place{text(name), has("--force")};
  if (!place) return place;
  std::error_code unresolved;
  if (place.path == "-" || std::filesystem::is_other(place.path, unresolved)) {
    refuse("{} must name a file or folder, not standard output, a pipe or a device: '{}'", name, place.path.string());
  }
  const Path resolved = std::filesystem::weakly_canonical(place.path, unresolved);
  if (unresolved) refuse("cannot write {}: {}", place.path.string(), unresolved.message());
  refuse_to_replace_input(place.path);
  // A file's record lies beside it.
  for (const std::string ending : {"", ".json"}) {
    const std::string& first = outputs_.try_emplace(resolved.string() + ending, name).first->second;
    if (first != name) refuse("{} and {} both name {}{}", first, name, place.path.string(), ending);
  }
  return place;
}

std::vector<Assignment> Invocation::assignments() const {
  std::vector<Assignment> all;
  for (const std::string& file : list("--config")) {
    std::vector<Assignment> read;
    context_.group.together([&] { read = parse_toml_assignments(read_file(file, kLargestConfig), file); });
    all.insert(all.end(), read.begin(), read.end());
  }
  for (const std::string& pair : list("--set")) all.push_back(parse_assignment(pair, "--set"));
  return all;
}

Recipe Invocation::recipe(bool detector) const {
  return make_recipe(text("--preset", "default"), assignments(), detector);
}

SourceOptions Invocation::source_options() const {
  SourceOptions options{.paths = list("SOURCE"),
                        .labels = text("--labels"),
                        .path_column = text("--path-column"),
                        .label_column = text("--label-column"),
                        .root = text("--root"),
                        .label_pattern = text("--label-pattern"),
                        .group_pattern = text("--group-pattern"),
                        .ignored_columns = list("--ignore-column")};
  if (has("--max-unreadable")) {
    const std::string share = text("--max-unreadable");
    const bool percent = share.ends_with('%');
    const double value = parse_number(share.substr(0, share.size() - (percent ? 1 : 0))).value_or(-1);
    options.max_unreadable = percent ? value / 100 : value;
    if (!(options.max_unreadable >= 0 && options.max_unreadable <= 1)) {
      refuse("--max-unreadable must be a share, such as 0.05 or 5%, not '{}'", share);
    }
  }
  return options;
}

SourceOptions Invocation::source_options(const Model& model) const {
  SourceOptions options = source_options();
  if (const VectorFormat* vectors = model.extractor->vector_input()) options.expected = *vectors;
  return options;
}

std::vector<Option> with_network_options(std::vector<Option> own) {
  own.push_back({"--network", "FILE", "Take the features from a pretrained network in ONNX, in place of --model"});
  own.push_back({"--set", "KEY=VALUE", "With --network: a setting, such as pretrained.mean=0.5", false, true});
  return own;
}

ChosenNetwork::ChosenNetwork(const Invocation& invocation) {
  std::vector<Assignment> assignments = invocation.assignments();
  const std::vector<Assignment> own = take_pretrained_settings(assignments);
  recipe = make_recipe(invocation.text("--preset", "default"), assignments);
  network = read_network(invocation.context(), invocation.text("--network"), own);
}

SharedExtractor ChosenNetwork::extractor_for(const Context& context, const Source& source) const {
  return pretrained_extractor(context, network, source, recipe.input);
}

bool uses_network(const Invocation& invocation) {
  if (!invocation.has("--network")) {
    if (invocation.has("--set")) refuse("--set needs --network");
    return false;
  }
  for (const char* other : {"--model", "--layer"}) {
    if (invocation.has(other)) refuse("--network does not go with {}", other);
  }
  return true;
}

}  // namespace hfm::cli
