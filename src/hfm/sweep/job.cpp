#include "hfm/sweep/job.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/base/toml_entries.h"
#include "hfm/sweep/inputs.h"

namespace hfm {
namespace {

constexpr uint64_t kLargestJobFile = 8 << 20;
constexpr int kDeepestInclude = 8;
constexpr std::string_view kSweepPrefix = "sweep.", kDataPrefix = "data.";

std::string with_environment(std::string text, const std::string& origin) {
  if (text.starts_with("~/")) text.replace(0, 1, "${HOME}");
  for (size_t start = 0; (start = text.find("${", start)) != std::string::npos;) {
    const size_t end = text.find('}', start);
    if (end == std::string::npos) refuse("{}: '${{' has no '}}' in '{}'", origin, text);
    const std::string name = text.substr(start + 2, end - start - 2);
    const char* value = std::getenv(name.c_str());
    if (value == nullptr || *value == 0) refuse("{}: the environment variable {} is not set", origin, name);
    text.replace(start, end + 1 - start, value);
    start += std::string_view(value).size();
  }
  return text;
}

Assignment assignment_of(const std::string& key, const TomlEntry& entry, const Path& folder) {
  if (!key.starts_with(kDataPrefix) || !names_files(key.substr(kDataPrefix.size()), entry.text)) {
    return {key, entry.joined_text(","), entry.origin, entry.file};
  }
  std::vector<std::string> paths;
  for (const TomlEntry& item : entry.kind == TomlEntry::Kind::value ? std::vector{entry} : entry.items) {
    if (item.text.empty()) refuse("{}: {} must be a path or a list of paths", entry.origin, key);
    paths.push_back((folder / with_environment(item.text, entry.origin)).string());
  }
  return {key, joined(paths, "\n"), entry.origin, entry.file};
}

bool is_job_key(const std::string& key) {
  return key == "title" || key == "description" || key == "repeats" || key == "seed" || key == "include" ||
         key.starts_with("report.");
}

Dimension& dimension_named(Branch& branch, const std::string& name, const std::string& origin) {
  const auto found = std::ranges::find(branch.dimensions, name, &Dimension::name);
  return found != branch.dimensions.end() ? *found : branch.dimensions.emplace_back(Dimension{name, origin});
}

void read_entry(const TomlEntry& entry, const Path& folder, Branch& branch);

/// A case with the name of an earlier one, as from an included file, adds to it. Returns the name.
std::string read_case(const TomlEntry& table, const Path& folder, Dimension& dimension) {
  if (table.kind != TomlEntry::Kind::table) refuse("{}: a case must be a table, such as [[cases]]", table.origin);
  const auto name = std::ranges::find(table.items, "name", &TomlEntry::key);
  const bool named = name != table.items.end();
  const Choices choices = named ? Choices{{dimension.name, name->joined_text(",")}} : Choices();
  const auto earlier =
      named ? std::ranges::find(dimension.branches, choices, &Branch::choices) : dimension.branches.end();
  Branch& branch = earlier != dimension.branches.end() ? *earlier : dimension.branches.emplace_back(Branch{choices});
  for (const TomlEntry& entry : table.items) {
    if (entry.key == "name") continue;
    const size_t before = branch.assignments.size();
    read_entry(entry, folder, branch);
    if (!named && branch.assignments.size() > before) branch.choices.emplace_back(entry.key, entry.joined_text(","));
  }
  return named ? choices[0].second : "";
}

void read_entry(const TomlEntry& entry, const Path& folder, Branch& branch) {
  const bool swept = entry.key.starts_with(kSweepPrefix);
  const std::string key = swept ? entry.key.substr(kSweepPrefix.size()) : entry.key;
  if (is_job_key(key)) {
    refuse("{}: {} holds for the whole job, so it belongs at the top of the file{}", entry.origin, key,
           key == "seed" ? "; 'repeats' gives more seeds" : "");
  }
  if (!swept && key != "cases") return branch.assignments.push_back(assignment_of(key, entry, folder));

  const std::vector<TomlEntry> items = entry.kind == TomlEntry::Kind::list ? entry.items : std::vector{entry};
  if (items.empty()) refuse("{}: {} has no values", entry.origin, key);
  Dimension& dimension = dimension_named(branch, swept ? key : "case", entry.origin);
  if (!swept || items[0].kind == TomlEntry::Kind::table) {
    std::set<std::string> names;
    for (const TomlEntry& table : items) {
      const std::string name = read_case(table, folder, dimension);
      if (!name.empty() && !names.insert(name).second) refuse("{}: two cases are named '{}'", table.origin, name);
    }
    return;
  }
  dimension.branches.clear();
  std::set<std::string> seen;
  for (const TomlEntry& item : items) {
    const std::string value = item.joined_text(",");
    if (!seen.insert(value).second) refuse("{}: {} has the value {} twice", item.origin, key, value);
    dimension.branches.push_back({{{key, value}}, {assignment_of(key, item, folder)}});
  }
}

void assign_to_job(const Assignment& assignment, Job& job) {
  const auto whole = [&](double least, double most) {
    const double value = parse_number(assignment.value).value_or(NAN);
    if (!(value >= least && value <= most) || value != std::floor(value)) {
      refuse("{}: {} must be a whole number from {} to {:.0f}, not '{}'", assignment.origin, assignment.key, least,
             most, assignment.value);
    }
    return uint64_t(value);
  };
  if (assignment.key == "title") {
    job.title = assignment.value;
  } else if (assignment.key == "description") {
    job.description = assignment.value;
  } else if (assignment.key == "repeats") {
    job.repeats = whole(1, Job::kMostCells);
  } else if (assignment.key == "seed") {
    job.seed = whole(0, 0x1p53 - 1);
  } else {
    Settings().section("report", job.report).assign(assignment);
  }
}

void read_job_file(const Path& file, int depth, size_t& files_read, Job& job) {
  if (files_read == job.texts.size()) job.texts.push_back(read_file(file, kLargestJobFile));
  for (const TomlEntry& entry : parse_toml_entries(job.texts[files_read++], file.string()).items) {
    if (entry.key == "include") {
      if (depth == kDeepestInclude) refuse("{}: the files include each other in a circle", entry.origin);
      read_job_file(file.parent_path() / with_environment(entry.joined_text(","), entry.origin), depth + 1, files_read,
                    job);
    } else if (is_job_key(entry.key)) {
      assign_to_job({entry.key, entry.joined_text(","), entry.origin}, job);
    } else {
      read_entry(entry, file.parent_path(), job.root);
    }
  }
}

/// Narrows the dimensions that an override names to its value. Returns whether it named a list of cases.
bool narrow(Branch& branch, const Assignment& typed) {
  bool picked = false;
  for (Dimension& dimension : branch.dimensions) {
    if (dimension.name == typed.key) {
      const Choices wanted = {{typed.key, typed.value}};
      const std::vector<Assignment>& first = dimension.branches[0].assignments;
      if (first.size() == 1 && first[0].key == typed.key) {
        dimension.branches = {{wanted}};
      } else {
        std::erase_if(dimension.branches, [&](const Branch& each) { return each.choices != wanted; });
        if (dimension.branches.empty()) refuse("{}: no {} is named '{}'", dimension.origin, typed.key, typed.value);
        picked = true;
      }
    }
    for (Branch& each : dimension.branches) picked = narrow(each, typed) || picked;
  }
  for (auto& [key, value] : branch.choices) {
    if (key == typed.key) value = typed.value;
  }
  return picked;
}

double count_combinations(const Branch& branch) {
  double product = 1;
  for (const Dimension& dimension : branch.dimensions) {
    double sum = 0;
    for (const Branch& each : dimension.branches) sum += count_combinations(each);
    product *= sum;
  }
  return product;
}

void expand(Combination so_far, const Branch& branch, std::vector<const Dimension*> left,
            std::vector<Combination>& out) {
  for (const Assignment& assignment : branch.assignments) {
    // The earlier value would stand in the results without having been used.
    if (std::ranges::count(so_far.choices, assignment.key, &Choices::value_type::first) > 0) {
      refuse("{}: {} is already swept", assignment.origin, assignment.key);
    }
    so_far.assignments.push_back(assignment);
  }
  so_far.choices.insert(so_far.choices.end(), branch.choices.begin(), branch.choices.end());
  for (auto own = branch.dimensions.rbegin(); own != branch.dimensions.rend(); ++own) left.push_back(&*own);
  if (left.empty()) return out.push_back(std::move(so_far));
  const Dimension& next = *left.back();
  left.pop_back();
  for (const Branch& each : next.branches) expand(so_far, each, left, out);
}

}  // namespace

std::string choices_text(const Choices& choices) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : choices) parts.push_back(fmt::format("{}={}", key, value));
  return joined(parts, ", ");
}

std::vector<Combination> Job::combinations() const {
  std::vector<Combination> all;
  expand({}, root, {}, all);
  for (Combination& combination : all) {
    std::vector<Assignment>& assignments = combination.assignments;
    assignments.insert(assignments.end(), overrides.begin(), overrides.end());
    // Naming a layer adds it, so a swept depth has the last word.
    const auto swept_end = assignments.rend() - ptrdiff_t(root.assignments.size());
    const auto depth = std::ranges::find(assignments.rbegin(), swept_end, "network.layers", &Assignment::key);
    if (depth != swept_end) std::rotate(depth.base() - 1, depth.base(), assignments.end());
  }
  return all;
}

Job read_job(const Path& file, const std::vector<Assignment>& overrides, std::vector<std::string> texts) {
  Job job{.file = file, .title = file.stem().string(), .texts = std::move(texts)};
  size_t files_read = 0;
  read_job_file(file, 0, files_read, job);
  for (const Assignment& typed : overrides) {
    if (is_job_key(typed.key)) {
      assign_to_job(typed, job);
    } else if (!narrow(job.root, typed)) {
      job.overrides.push_back(
          assignment_of(typed.key, {.text = typed.value, .origin = typed.origin, .file = typed.file}, ""));
    }
  }
  const double cells = count_combinations(job.root) * double(job.repeats);
  if (cells > Job::kMostCells) {
    refuse("{}: {:.0f} cells are past the limit of {}", file.string(), cells, Job::kMostCells);
  }
  return job;
}

}  // namespace hfm
