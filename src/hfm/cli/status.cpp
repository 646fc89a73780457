#include <array>

#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/cli/command.h"
#include "hfm/slurm/sweep_jobs.h"

namespace hfm::cli {
namespace {

constexpr std::array kStateNames = {"done", "running", "failed", "missing"};
constexpr size_t kMostListedCells = 10;

Reply describe_folder(const RunFolder& folder, bool list_all) {
  const std::vector<CellStatus> cells = folder.status();
  std::array<size_t, kStateNames.size()> counts{};
  std::array<std::string, kStateNames.size()> lines;
  std::map<std::string, size_t> releases;
  nlohmann::ordered_json unfinished = nlohmann::ordered_json::array();
  for (const auto& [name, state, detail, release] : cells) {
    if (!release.empty()) ++releases[release];
    const auto kind = size_t(state);
    const bool listed = ++counts[kind] <= kMostListedCells && state != CellState::done;
    if (listed || list_all) {
      lines[kind] +=
          printable(fmt::format("{:<8} {}{}{}", kStateNames[kind], name, detail.empty() ? "" : ": ", detail)) + "\n";
    }
    if (state != CellState::done)
      unfinished.push_back({{"cell", name}, {"state", kStateNames[kind]}, {"detail", detail}});
  }

  Reply reply{.json = {{"cells", cells.size()}}};
  std::vector<std::string> totals, queue;
  std::string listing;
  for (size_t kind = 0; kind < counts.size(); ++kind) {
    reply.json[kStateNames[kind]] = counts[kind];
    totals.push_back(fmt::format("{} {}", counts[kind], kStateNames[kind]));
    listing += lines[kind];
    if (!list_all && !lines[kind].empty() && counts[kind] > kMostListedCells) {
      listing +=
          fmt::format("{:<8} and {} more; --all lists them\n", kStateNames[kind], counts[kind] - kMostListedCells);
    }
  }
  const auto [jobs, slurm_error] = queued_jobs(folder);
  for (const auto& [state, count] : jobs) queue.push_back(fmt::format("{} {}", count, state));
  reply.json["slurm"] = jobs;
  reply.json["unfinished"] = std::move(unfinished);
  reply.text = fmt::format("{} cells: {}\n", cells.size(), joined(totals, ", "));
  if (!queue.empty()) reply.text += fmt::format("Slurm jobs: {}\n", joined(queue, ", "));
  reply.json["releases"] = releases;
  for (const auto& [release, count] : releases) {
    if (release != version()) reply.text += fmt::format("{} were computed by hfm {}\n", count, printable(release));
  }
  reply.text += listing;
  const bool submitted = std::filesystem::exists(folder.slurm_folder());
  if (!slurm_error.empty()) {
    reply.json["slurm_error"] = slurm_error;
    reply.text += fmt::format("Slurm could not be asked about the jobs: {}\n", printable(slurm_error));
  } else if (submitted && queue.empty() && counts[size_t(CellState::missing)] > 0) {
    reply.text += fmt::format("no Slurm job is left for the missing cells; the logs are in {}\n",
                              printable(folder.slurm_folder().string()));
  }
  return reply;
}

Reply status(const Invocation& invocation) {
  Reply reply;
  invocation.context().group.on_root(
      [&] { reply = describe_folder(RunFolder(invocation.text("DIR")), invocation.has("--all")); });
  return reply;
}

const Registration kStatus({.name = "status",
                            .summary = "Show which cells of a sweep are done, running, failed and missing",
                            .options = {{"DIR", "", "The output of 'run'", true}, {"--all", "", "List every cell"}},
                            .run = status});

}  // namespace
}  // namespace hfm::cli
