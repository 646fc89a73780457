#include "hfm/sweep/best_setup.h"

#include <algorithm>

#include "hfm/base/json.h"

namespace hfm {
namespace {

constexpr const char* kBestFile = "best.json";

template <class Change>
void change_paths(TrainingData& data, const Change& change) {
  for (std::string& path : data.source.paths) path = change(path);
  for (std::string& path : data.clutter) path = change(path);
  for (std::string* path : {&data.source.labels, &data.source.root, &data.boxes, &data.network}) {
    if (!path->empty()) *path = change(*path);
  }
}

/// Calls `visit(name, field)` for all that is stored.
template <class Visit>
void for_each_field(BestSetup& best, const Visit& visit) {
  SourceOptions& source = best.data.source;
  visit("choices", best.choices);
  visit("finished", best.finished);
  visit("detector", best.detector);
  visit("seed", best.seed);
  visit("source", source.paths);
  visit("labels", source.labels);
  visit("path_column", source.path_column);
  visit("label_column", source.label_column);
  visit("root", source.root);
  visit("label_pattern", source.label_pattern);
  visit("group_pattern", source.group_pattern);
  visit("max_unreadable", source.max_unreadable);
  visit("ignored_columns", source.ignored_columns);
  visit("clutter", best.data.clutter);
  visit("boxes", best.data.boxes);
  visit("network", best.data.network);
  visit("network_settings", best.data.network_settings);
}

}  // namespace

std::optional<size_t> final_row(const Results& results) {
  if (results.plan.setups.size() == 1 && results.done > 0) return 0;
  if (const std::optional<size_t> best = results.best_row()) return best;
  const auto has_folds = [](const Setup& setup) { return setup.experiment->folds() > 1; };
  return std::ranges::all_of(results.plan.setups, has_folds) ? results.best_row("") : std::nullopt;
}

void write_best_setup(const Results& results, const Path& folder) {
  const std::optional<size_t> row = final_row(results);
  const Setup* setup = row ? results.rows[*row].setup : nullptr;
  if (setup == nullptr || !setup->experiment->training_data) return remove_file(folder / kBestFile);
  BestSetup best{.choices = choices_text(setup->choices),
                 .finished = results.done == results.saved.size(),
                 .detector = setup->kind->detector,
                 .seed = results.plan.job.seed,
                 .data = *setup->experiment->training_data};
  // Paths start at the folder, so that it can move with the data. Links stay as they were named.
  const Path from = std::filesystem::weakly_canonical(std::filesystem::absolute(folder));
  change_paths(best.data,
               [&](const Path& path) { return std::filesystem::absolute(path).lexically_relative(from).string(); });
  nlohmann::ordered_json json{{"format", RunFolder::kFormatVersion}};
  for_each_field(best, [&](const char* name, const auto& field) { json[name] = field; });
  json["settings"] = nlohmann::ordered_json::parse(setup->recipe_json);
  write_file(folder / kBestFile, json_text(json, 1) + "\n");
}

BestSetup read_best_setup(const Path& folder) {
  const Path file = folder / kBestFile;
  if (!std::filesystem::exists(folder / "plan.json")) refuse("{}: not a folder that 'hfm run' wrote", folder.string());
  if (!std::filesystem::exists(file)) {
    refuse(
        "{}: names no best settings. That takes a job that trains models, with split.validation or folds to choose "
        "by, since a test part never chooses; 'hfm run' then writes {}",
        folder.string(), kBestFile);
  }
  BestSetup best;
  try {
    const auto json = nlohmann::ordered_json::parse(read_file(file));
    if (json.at("format").get<int>() > RunFolder::kFormatVersion) refuse("{}: is of a later format", file.string());
    for_each_field(best, [&](const char* name, auto& field) { json.at(name).get_to(field); });
    best.recipe = Recipe::from_json(json.at("settings").dump(), file.string());
  } catch (const nlohmann::json::exception& error) {
    refuse("{}: is damaged: {}", file.string(), error.what());
  }
  change_paths(best.data, [&](const Path& path) { return (folder / path).string(); });
  best.data.source.shares_options = true;
  return best;
}

}  // namespace hfm
