#include "hfm/cli/run.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/outputs/bounded_store.h"
#include "hfm/sweep/best_setup.h"
#include "hfm/sweep/runner.h"
#include "hfm/sweep/sweep_charts.h"
#include "hfm/sweep/sweep_report.h"

namespace hfm::cli {
namespace {

constexpr double kDefaultCacheGigabytes = 4, kMostCacheMemory = 1e9;
constexpr size_t kMostPrintedRows = 40;

/// The cells that `--shard I/N` asks for, or all.
std::vector<size_t> wanted_cells(const Invocation& invocation, const Plan& plan) {
  if (!invocation.has("--shard")) {
    std::vector<size_t> all(plan.cells.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  const std::string text = invocation.text("--shard");
  const size_t slash = std::min(text.find('/'), text.size());
  const double shard = parse_number(text.substr(0, slash)).value_or(0);
  const double count = parse_number(text.substr(std::min(slash + 1, text.size()))).value_or(0);
  if (!(shard >= 1 && shard <= count && count <= Job::kMostCells) || std::fmod(shard, 1) + std::fmod(count, 1) > 0) {
    refuse("--shard must be I/N, with I from 1 to N, not '{}'", text);
  }
  return plan.shards(size_t(count))[size_t(shard) - 1];
}

std::unique_ptr<Store> open_cache(const Invocation& invocation, const RunFolder& folder) {
  const double gigabytes = invocation.real("--cache-size", 0, 1e6).value_or(kDefaultCacheGigabytes);
  const double memory = std::min(kMostCacheMemory, invocation.context().memory.bytes / 8);
  // Cells need the same large buffers again and again, which the kernel would map and clear afresh each time.
  ::mallopt(M_MMAP_MAX, 0);
  ::mallopt(M_TRIM_THRESHOLD, int(memory));
  return bounded_store(invocation.text("--cache", folder.path() / "cache"), uint64_t(gigabytes * 1e9),
                       uint64_t(memory));
}

Reply list_cells(const Context& context, const Plan& plan, const std::vector<size_t>& cells, const RunFolder& folder) {
  Reply reply;
  size_t done = 0, failed = 0;
  nlohmann::ordered_json names = nlohmann::ordered_json::array();
  for (const size_t index : cells) {
    const SweepCell& cell = plan.cells[index];
    const bool saved = !folder.path().empty() && folder.load(cell.key);
    done += saved ? 1 : 0;
    failed += !saved && folder.failure(cell.key) ? 1 : 0;
    names.push_back(plan.name(cell));
    reply.text += fmt::format("{}{}\n", printable(plan.name(cell)), saved ? "  (done)" : "");
  }
  context.note(fmt::format("{} cells, {} to compute", cells.size(), cells.size() - done));
  reply.json = {
      {"cells", cells.size()}, {"done", done}, {"failed", failed}, {"computed", 0}, {"list", std::move(names)}};
  return reply;
}

std::string table_text(PageTable table) {
  if (table.rows.empty() || table.rows.size() > kMostPrintedRows) return "";
  table.rows.insert(table.rows.begin(), table.header);
  std::vector<size_t> widths(table.header.size());
  for (const std::vector<std::string>& row : table.rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : table.rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      text += fmt::format("{:<{}}", printable(row[column]), column + 1 < row.size() ? widths[column] + 2 : 0);
    }
    text += '\n';
  }
  return text;
}

Reply reply_of(size_t cells, size_t done, size_t failed, size_t computed, const RunFolder& folder) {
  Reply reply{fmt::format("{} of {} cells done, {} computed now\n", done, cells, computed),
              {{"cells", cells}, {"done", done}, {"failed", failed}, {"computed", computed}}};
  if (done < cells) {
    reply.failure = fmt::format("{} of {} cells failed and {} are missing; 'hfm status' on {} lists them", failed,
                                cells, cells - done - failed, folder.path().string());
  }
  return reply;
}

/// An array's task answers for its own cells, and leaves the tables to the merge.
Reply finish_shard(const Plan& plan, const std::vector<size_t>& cells, size_t computed, const RunFolder& folder) {
  const auto is_saved = [&](size_t index) { return folder.load(plan.cells[index].key).has_value(); };
  const auto done = size_t(std::ranges::count_if(cells, is_saved));
  return reply_of(cells.size(), done, cells.size() - done, computed, folder);
}

Reply merge_results(const Context& context, const Plan& plan, size_t computed, const RunFolder& folder,
                    bool show_outdated) {
  const FolderOutput tables = folder.claim_tables(context);
  const Results results(plan, folder, show_outdated);
  if (const std::string warning = results.release_warning(); !warning.empty()) context.note(warning);
  results.write_tables(folder.path());
  results.write_predictions(folder);
  write_best_setup(results, folder.path());
  write_file(folder.path() / "report.html", sweep_report(results));
  Reply reply = reply_of(plan.cells.size(), results.done, results.failures.size(), computed, folder);
  reply.text = table_text(summary_table(results, main_measures(results))) + reply.text;
  reply.json["releases"] = results.releases;
  if (results.outdated > 0) reply.json["outdated"] = results.outdated;
  for (const auto& [release, count] : results.superseded) {
    reply.json["superseded"][release] = count;
    if (computed > 0)
      context.note(
          printable(fmt::format("{} cells of hfm {} were computed anew; its own stay in cells/", count, release)));
  }
  if (const std::optional<size_t> best = results.best_row()) {
    const Choices& choices = results.rows[*best].setup->choices;
    reply.text += fmt::format("best on the validation part: {}\n", printable(choices_text(choices)));
    reply.json["best"] = nlohmann::ordered_json::object();
    for (const auto& [key, value] : choices) reply.json["best"][key] = value;
  }
  reply.text += fmt::format("see {}\n", printable((folder.path() / "report.html").string()));
  return reply;
}

Reply run_job(const Invocation& invocation) {
  const Context& context = invocation.context();
  const RunFolder folder(invocation.text("--output"), invocation.has("--force"));
  if (folder.path().empty() && !invocation.has("--dry-run")) refuse("--output is required; see 'hfm run --help'");
  const Plan plan = plan_of(invocation);
  const std::vector<size_t> cells = wanted_cells(invocation, plan);
  const std::unique_ptr<Store> cache = open_cache(invocation, folder);
  Reply reply;
  if (invocation.has("--dry-run")) {
    context.group.on_root([&] { reply = list_cells(context, plan, cells, folder); });
    return reply;
  }
  const bool merges = invocation.has("--merge");
  context.group.on_root([&] {
    folder.check_owner(plan);
    // The tasks of an array write no tables, so an edited one must not stop them.
    if (invocation.has("--shard") && folder.is_claimed()) return folder.write_plan(plan);
    const FolderOutput tables = folder.claim_tables(context);
    // Another release's sweep stays a finished one until something is computed.
    if (const std::string release = folder.release(); !merges || release.empty() || release == version())
      folder.write_plan(plan);
  });
  const size_t computed = merges ? 0 : compute_cells(context, plan, cells, folder, *cache);
  context.group.on_root([&] {
    reply = invocation.has("--shard") ? finish_shard(plan, cells, computed, folder)
                                      : merge_results(context, plan, computed, folder, merges);
  });
  return reply;
}

const Registration kRun(
    {.name = "run",
     .summary = "Compute the cells of a job file that are still missing, and write its tables and report",
     .resumable = true,
     .options = {{"JOB", "", "The job file", true},
                 {"--output", "DIR", "The folder for cells, tables and report"},
                 {"--dry-run", "", "Check the job and list its cells"},
                 {"--preset", joined(preset_names(), "|"), "In place of the job's preset"},
                 {"--config", "FILE", "Settings in TOML, in place of the job's", false, true},
                 {"--set", "KEY=VALUE", "Change a key of the job, fix a swept one, or pick a case", false, true},
                 {"--limit", "N", "Keep only N cells, spread over the job"},
                 {"--cache", "DIR", "Where shared stages are kept (cache, in the output)"},
                 {"--cache-size", "GB", "The most that they may take there (4)"},
                 {"--shard", "I/N", "Compute only the I-th of N shares, and write no tables"},
                 {"--merge", "", "Compute nothing, and write the tables of what is done"},
                 {"--as-submitted", "FILE", "The copy of the job that 'submit' keeps, read if it is there"}},
     .run = run_job});

}  // namespace

Plan plan_of(const Invocation& invocation) {
  std::vector<Assignment> overrides = invocation.assignments();
  if (invocation.has("--preset")) overrides.push_back({"preset", invocation.text("--preset"), "--preset"});
  if (invocation.has("--seed")) overrides.push_back({"seed", invocation.text("--seed"), "--seed"});
  Job job;
  invocation.context().group.together([&] {
    if (invocation.has("--output")) RunFolder(invocation.text("--output")).load_known_inputs();
    std::vector<std::string> texts;
    if (const Path copy = invocation.text("--as-submitted"); std::filesystem::exists(copy)) {
      texts = nlohmann::json::parse(read_file(copy)).get<std::vector<std::string>>();
    }
    job = read_job(invocation.text("JOB"), overrides, std::move(texts));
  });
  return make_plan(invocation.context(), std::move(job),
                   size_t(invocation.whole("--limit", 1, 1000000000).value_or(0)));
}

}  // namespace hfm::cli
