#include "hfm/sweep/inputs.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "hfm/base/digest.h"
#include "hfm/base/text.h"

namespace hfm {

bool names_files(const std::string& data_key, const std::string& value) {
  constexpr std::array kWordEndings = {"_pattern", "_column", "_columns", "max_unreadable", "toy"};
  if (data_key.ends_with("clutter") && (value == "none" || value == "synthetic")) return false;
  if (data_key == "network" && value == "hfm") return false;
  return std::ranges::none_of(kWordEndings, [&](const char* ending) { return data_key.ends_with(ending); });
}

Inputs::Inputs(const Context& context, std::string job_name, std::map<std::string, Assignment> data,
               OpenedInputs& opened)
    : context_(context), job_name_(std::move(job_name)), data_(std::move(data)), opened_(opened) {}

const Assignment* Inputs::find(const std::string& name) {
  asked_.insert(name);
  const auto found = data_.find(name);
  return found == data_.end() ? nullptr : &found->second;
}

const Assignment& Inputs::required(const std::string& name) {
  if (const Assignment* found = find(name)) return *found;
  std::vector<std::string> given;
  for (const auto& entry : data_) given.push_back(entry.first);
  refuse("{}: [data] needs '{}'{}", job_name_, name, given.empty() ? "" : "; it has " + joined(given, ", "));
}

std::string Inputs::text(const std::string& name) {
  const Assignment* found = find(name);
  if (found == nullptr) return "";
  if (!names_files(name, found->value)) fingerprints_[name] = found->value;
  return found->value;
}

std::vector<std::string> Inputs::paths(const std::string& name) {
  std::vector<std::string> all;
  std::istringstream lines(required(name).value);
  for (std::string line; std::getline(lines, line);) all.push_back(line);
  return all;
}

std::shared_ptr<const void> Inputs::fetch(const std::string& name, const std::string& identity,
                                          const std::function<Opened()>& open) {
  const Assignment& assignment = required(name);
  if (!opened_.contains(identity)) {
    try {
      opened_.emplace(identity, open());
    } catch (const InputError& error) {
      refuse("{}: {}", assignment.origin, error.what());
    }
  }
  fingerprints_[name] = opened_[identity].fingerprint;
  return opened_[identity].object;
}

void Inputs::check_once(const std::string& identity, const std::function<void()>& check) {
  if (!opened_.try_emplace("check " + identity).second) return;
  try {
    check();
  } catch (const InputError& error) {
    refuse("{}: {}", job_name_, error.what());
  }
}

Path Inputs::file(const std::string& name) {
  Path path = required(name).value;
  fetch(name, "file " + path.string(), [&] {
    std::string digest;
    context_.group.on_root([&] { digest = Digest().add(read_file(path)).hex(); });
    context_.group.broadcast(digest);
    return Opened{nullptr, digest};
  });
  return path;
}

SourceOptions Inputs::source_options(const std::string& name) {
  const auto option = [&](const std::string& key) {
    const Assignment *shared = find(key), *own = find(name + "_" + key);
    return own != nullptr ? own->value : shared != nullptr ? shared->value : "";
  };
  SourceOptions options{.paths = paths(name),
                        .labels = option("labels"),
                        .path_column = option("path_column"),
                        .label_column = option("label_column"),
                        .root = option("root"),
                        .label_pattern = option("label_pattern"),
                        .group_pattern = option("group_pattern")};
  options.fingerprint_content = options.shares_options = true;
  std::istringstream ignored(option("ignore_columns"));
  for (std::string column; std::getline(ignored, column, ',');) options.ignored_columns.emplace_back(trimmed(column));
  if (const Assignment* share = find("max_unreadable")) {
    options.max_unreadable = parse_number(share->value).value_or(-1);
    if (!(options.max_unreadable >= 0 && options.max_unreadable <= 1)) {
      refuse("{}: max_unreadable must be a share, such as 0.05, not '{}'", share->origin, share->value);
    }
  }
  return options;
}

std::string Inputs::identity_of(const SourceOptions& options) {
  return joined({joined(options.paths, "\t"), options.labels, options.path_column, options.label_column, options.root,
                 options.label_pattern, options.group_pattern, std::to_string(options.max_unreadable),
                 joined(options.ignored_columns, "\t")},
                "\n");
}

SharedSource Inputs::fetch_source(const std::string& name, const SourceOptions& options) {
  return custom<Source>(name, "images " + identity_of(options), [&] {
    const SharedSource source = open_source(context_, options);
    return Opened{source, source->fingerprint()};
  });
}

SharedSource Inputs::images(const std::string& name) { return fetch_source(name, source_options(name)); }

SharedSource Inputs::unlabelled_images(const std::string& name) {
  SourceOptions options = source_options(name);
  options.labels = options.label_pattern = options.group_pattern = "";
  options.uses_labels = false;
  return fetch_source(name, options);
}

void Inputs::refuse_unused() const {
  for (const auto& [name, assignment] : data_) {
    if (asked_.contains(name)) continue;
    const std::string nearest = nearest_word(name, {asked_.begin(), asked_.end()});
    refuse("{}: this job has no use for '{}' in [data]{}", assignment.origin, name,
           nearest.empty() || has(nearest) ? "" : fmt::format("; did you mean '{}'?", nearest));
  }
}

}  // namespace hfm
