#include "hfm/sweep/plan.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"
#include "hfm/files/input_watch.h"

namespace hfm {
namespace {

std::string_view section_of(std::string_view key) { return key.substr(0, key.find('.')); }

const std::vector<std::string>& recipe_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all;
    for (const Assignment& each : parse_toml_assignments(Recipe().toml(), "")) all.push_back(each.key);
    return all;
  }();
  return keys;
}

bool is_recipe_key(std::string_view key) {
  const auto same_section = [&](const std::string& known) { return section_of(known) == section_of(key); };
  return key.starts_with("layer") || std::ranges::any_of(recipe_keys(), same_section);
}

[[noreturn]] void refuse_unknown_key(const Assignment& assignment, const Settings& own) {
  std::vector<std::string> keys = recipe_keys();
  for (const Setting& setting : own.all()) keys.push_back(setting.key);
  keys.insert(keys.end(), {"task", "preset", "repeats", "seed", "title", "description", "include", "cases"});
  const std::string rest = assignment.key.substr(section_of(assignment.key).size());
  if (!rest.empty()) keys.insert(keys.end(), {"sweep" + rest, "data" + rest, "report" + rest});
  refuse("{}: unknown setting '{}' for this task; did you mean '{}'?", assignment.origin, assignment.key,
         nearest_word(assignment.key, keys));
}

Assignment last_assignment(const std::vector<Assignment>& assignments, const Assignment& otherwise) {
  const auto found = std::ranges::find(assignments.rbegin(), assignments.rend(), otherwise.key, &Assignment::key);
  return found == assignments.rend() ? otherwise : *found;
}

/// Errors that name no place get that of the job and the combination.
Recipe recipe_of(const Job& job, const Setup& setup, const std::vector<Assignment>& changes) {
  const Assignment preset = last_assignment(setup.experiment->assignments, {"preset", "default"});
  try {
    return make_recipe(preset.value, changes, setup.kind->detector);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    if (std::ranges::any_of(changes, [&](const Assignment& each) { return message.starts_with(each.origin); })) throw;
    refuse("{}: {}{}", job.file.string(), message,
           setup.choices.empty() ? "" : ", with " + choices_text(setup.choices));
  }
}

std::string network_key(const Setup& setup) {
  const Recipe& recipe = setup.experiment->recipe;
  Digest network;
  for (const auto& [name, fingerprint] : setup.fingerprints) network.add(fingerprint);
  for (const LayerSettings& layer : recipe.layers) network.add(settings_key(layer));
  return network.add(settings_key(recipe.learn)).hex();
}

Setup make_setup(const Context& context, const Job& job, Combination combination, Inputs::OpenedInputs& opened) {
  const Assignment task = last_assignment(combination.assignments, {"task", "", job.file.string()});
  Setup setup{.choices = std::move(combination.choices), .kind = &task_kind(task.value, task.origin)};
  setup.experiment = setup.kind->make();
  Experiment& experiment = *setup.experiment;
  experiment.assignments = std::move(combination.assignments);

  Settings own;
  experiment.declare(own);
  std::map<std::string, Assignment> data;
  std::vector<Assignment> changes;
  for (const Assignment& assignment : experiment.assignments) {
    const std::string_view section = section_of(assignment.key);
    if (assignment.key == "task" || assignment.key == "preset") continue;
    if (assignment.key.starts_with("data.")) {
      data[assignment.key.substr(section.size() + 1)] = assignment;
    } else if (std::ranges::any_of(own.all(), [&](const Setting& each) { return section_of(each.key) == section; })) {
      own.assign(assignment);
    } else if (is_recipe_key(assignment.key)) {
      changes.push_back(assignment);
    } else {
      refuse_unknown_key(assignment, own);
    }
  }
  experiment.recipe = recipe_of(job, setup, changes);

  Inputs inputs(context, job.file.string(), std::move(data), opened);
  experiment.prepare(inputs);
  inputs.refuse_unused();
  setup.fingerprints = inputs.fingerprints();
  setup.recipe_json = experiment.recipe.json();
  setup.own_json = own.json();
  setup.network_key = network_key(setup);
  setup.cost = experiment.cost();
  return setup;
}

void add_cells(Plan& plan, size_t index) {
  const Setup& setup = plan.setups[index];
  Digest shared;
  shared.add(setup.kind->name).add(setup.kind->changed_in).add(setup.recipe_json).add(setup.own_json);
  for (const auto& [name, fingerprint] : setup.fingerprints) shared.add(name).add(fingerprint);
  for (const auto& [name, answer] : setup.experiment->decisions) shared.add(name).add(answer);
  const int folds = setup.experiment->folds();
  plan.has_folds = plan.has_folds || folds > 1;
  if (plan.cells.size() + plan.job.repeats * size_t(folds) > Job::kMostCells) {
    refuse("{}: with its folds, the job is past the limit of {} cells", plan.job.file.string(), Job::kMostCells);
  }
  for (uint64_t seed = plan.job.seed; seed < plan.job.seed + plan.job.repeats; ++seed) {
    for (int fold = 0; fold < folds; ++fold) {
      plan.cells.push_back({index, seed, fold, Digest(shared).add(seed).add(fold).hex()});
    }
  }
  for (const auto& [key, value] : setup.choices) {
    if (std::ranges::count(plan.columns, key) == 0) plan.columns.push_back(key);
  }
}

}  // namespace

bool Experiment::was_given(std::string_view prefix) const {
  return std::ranges::any_of(assignments, [&](const Assignment& each) { return each.key.starts_with(prefix); });
}

double Experiment::cost() const {
  constexpr int kAutomaticViews = 20000;
  const int views = recipe.views.count > 0 ? recipe.views.count : kAutomaticViews;
  return double(views) * (recipe.layers.empty() ? 1 : recipe.layers.back().planes);
}

std::string Plan::name(const SweepCell& cell) const {
  Choices all = setups[cell.setup].choices;
  all.emplace_back("seed", std::to_string(cell.seed));
  if (has_folds) all.emplace_back("fold", std::to_string(cell.fold + 1));
  return choices_text(all);
}

std::vector<size_t> Plan::families(const std::vector<size_t>& indices) const {
  std::map<std::tuple<std::string_view, uint64_t, int>, size_t> numbers;
  std::vector<size_t> found;
  for (const size_t index : indices) {
    const SweepCell& cell = cells[index];
    found.push_back(
        numbers.try_emplace({setups[cell.setup].network_key, cell.seed, cell.fold}, numbers.size()).first->second);
  }
  return found;
}

std::vector<size_t> Plan::work_order(const std::vector<size_t>& indices, size_t workers) const {
  const auto cost = [&](size_t index) { return setups[cells[index].setup].cost; };
  std::vector<size_t> longest_first = indices;
  std::ranges::stable_sort(longest_first, std::greater(), cost);
  std::vector<std::vector<size_t>> families;
  const std::vector<size_t> family_of = this->families(longest_first);
  std::set<std::string_view> seen;
  for (size_t place = 0; place < longest_first.size(); ++place) {
    if (family_of[place] == families.size()) families.emplace_back();
    if (seen.insert(cells[longest_first[place]].key).second) families[family_of[place]].push_back(longest_first[place]);
  }
  std::vector<size_t> order;
  // A few families at a time, so that their stages are still in the cache.
  for (auto left = std::span(families); !left.empty();) {
    const auto window = left.first(left.size() < 2 * workers ? left.size() : workers);
    left = left.subspan(window.size());
    const auto start = ptrdiff_t(order.size());
    const size_t longest = std::ranges::max_element(window, {}, &std::vector<size_t>::size)->size();
    for (size_t turn = 0; turn < longest; ++turn) {
      for (const std::vector<size_t>& family : window) {
        if (turn < family.size()) order.push_back(family[turn]);
      }
    }
    std::ranges::stable_sort(order.begin() + start, order.end(), std::greater(), cost);
  }
  return order;
}

std::vector<std::vector<size_t>> Plan::shards(size_t count) const {
  std::vector<size_t> all(cells.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<std::vector<size_t>> parts(count);
  size_t turn = 0;
  for (const size_t index : work_order(all, count)) parts[turn++ % count].push_back(index);
  return parts;
}

Plan make_plan(const Context& context, Job job, size_t limit) {
  Plan plan{.job = std::move(job)};
  Inputs::OpenedInputs opened;
  for (Combination& combination : plan.job.combinations()) {
    plan.setups.push_back(make_setup(context, plan.job, std::move(combination), opened));
    add_cells(plan, plan.setups.size() - 1);
  }
  if (InputWatch* watch = InputWatch::current()) watch->share(context.group);
  if (const std::string& x = plan.job.report.x; !x.empty() && std::ranges::count(plan.columns, x) == 0) {
    refuse("{}: report.x is '{}', which is not swept", plan.job.file.string(), x);
  }
  if (limit > 0 && limit < plan.cells.size()) {
    std::vector<SweepCell> kept;
    const size_t last = plan.cells.size() - 1;
    for (size_t place = 0; place < limit; ++place)
      kept.push_back(plan.cells[place * last / std::max(limit - 1, size_t{1})]);
    plan.cells = std::move(kept);
  }
  return plan;
}

}  // namespace hfm
