#include "hfm/slurm/cluster.h"

#include <algorithm>
#include <regex>
#include <sstream>

#include "hfm/base/error.h"
#include "hfm/base/settings.h"
#include "hfm/base/text.h"
#include "hfm/base/toml_entries.h"

namespace hfm {
namespace {

constexpr uint64_t kLargestClusterFile = 1 << 20;
constexpr size_t kLongestClusterWord = 200;

struct ClusterSettings {
  Cluster& cluster;
  std::string lines;

  void declare(Settings& settings) {
    settings.text("partition", cluster.partition, "");
    settings.text("account", cluster.account, "");
    settings.text("time", cluster.time, "");
    settings.text("memory", cluster.memory, "");
    settings.text("launcher", cluster.launcher, "");
    settings.whole("nodes", cluster.nodes, 1, 1000000, "");
    settings.whole("ranks_per_node", cluster.ranks_per_node, 1, 4096, "");
    settings.whole("threads", cluster.threads, 1, 4096, "");
    settings.whole("array_tasks", cluster.array_tasks, 0, 1000000, "");
    settings.whole("requeues", cluster.requeues, 0, 1000000, "");
    settings.text("sbatch_options", lines, "");
    settings.text("setup", lines, "");
  }
};

std::vector<std::string> lines_of(const TomlEntry& entry) {
  std::vector<std::string> lines;
  std::istringstream text(entry.joined_text("\n"));
  for (std::string line; std::getline(text, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!trimmed(line).empty()) lines.push_back(line);
  }
  return lines;
}

void require_form(const TomlEntry& entry, const std::string& text, const char* pattern, std::string_view expected) {
  if (text.size() > kLongestClusterWord || !std::regex_match(text, std::regex(pattern, std::regex::icase))) {
    refuse("{}: {} must be {}, not '{}'", entry.origin, entry.key, expected, text);
  }
}

void check_cluster_entry(const TomlEntry& entry, const std::string& text) {
  if (entry.key == "partition" || entry.key == "account") require_form(entry, text, R"([^\s"'#\\]*)", "one word");
  if (entry.key == "memory")
    require_form(entry, text, R"((\d+([KMGT]B?)?)?)", "a whole size, such as \"500M\" or \"16G\"");
  if (entry.key == "time") {
    require_form(entry, text, R"((\d+-)?\d+(:\d+){0,2}|infinite|unlimited|)",
                 "minutes, \"HH:MM:SS\" or \"DAYS-HH:MM\"");
  }
  if (entry.key != "sbatch_options") return;
  for (const std::string& option : lines_of(entry)) {
    if (!trimmed(option).starts_with('-')) {
      refuse("{}: each of sbatch_options is one option with its value, such as \"--qos=long\", not '{}'", entry.origin,
             option);
    }
  }
}

}  // namespace

double Cluster::seconds() const {
  const size_t dash = time.find('-');
  std::vector<double> fields;
  std::istringstream text(dash == std::string::npos ? time : time.substr(dash + 1));
  for (std::string field; std::getline(text, field, ':');) fields.push_back(parse_number(field).value_or(0));
  // Slurm reads "5" and "5:30" as minutes, but "1-5" and "1-5:30" as a day and hours.
  if (dash == std::string::npos && fields.size() < 3) fields.insert(fields.begin(), 0);
  fields.resize(3);
  const double days = dash == std::string::npos ? 0 : parse_number(time.substr(0, dash)).value_or(0);
  return ((days * 24 + fields[0]) * 60 + fields[1]) * 60 + fields[2];
}

Cluster read_cluster(const Path& file) {
  Cluster cluster;
  ClusterSettings fields{cluster};
  Settings settings;
  settings.section("cluster", fields);
  std::vector<std::string> keys;
  for (const Setting& setting : settings.all()) keys.push_back(setting.key.substr(setting.key.find('.') + 1));
  for (const TomlEntry& entry : parse_toml_entries(read_file(file, kLargestClusterFile), file.string()).items) {
    const std::string text(trimmed(entry.joined_text(entry.key == "launcher" ? " " : ",")));
    if (std::ranges::count(keys, entry.key) == 0) {
      refuse("{}: unknown key '{}'; did you mean '{}'?", entry.origin, entry.key, nearest_word(entry.key, keys));
    }
    settings.assign({"cluster." + entry.key, text, entry.origin});
    check_cluster_entry(entry, text);
    if (entry.key == "sbatch_options") cluster.sbatch_options = lines_of(entry);
    if (entry.key == "setup") cluster.setup = lines_of(entry);
  }
  return cluster;
}

}  // namespace hfm
