#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "hfm/base/json.h"
#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/cli/command.h"
#include "hfm/cli/signals.h"
#include "hfm/files/host.h"
#include "hfm/kernels/isa.h"
#include "hfm/mpi/session.h"
#include "hfm/mpi/world.h"
#include "hfm/parallel/blas.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"
#include "hfm/slurm/trial_job.h"

namespace hfm::cli {
namespace {

using Report = nlohmann::ordered_json;

/// In a trial job, each rank makes a file in the folder that this names.
constexpr const char* kFolderVariable = "HFM_DOCTOR_FOLDER";

/// This rank's memory. Slurm's allotment counts here even where no control group enforces it.
double memory_of_rank(const Context& context, int ranks_on_node) {
  const double megabytes =
      std::max<double>(environment_number("SLURM_MEM_PER_NODE"),
                       double(environment_number("SLURM_MEM_PER_CPU")) * environment_number("SLURM_CPUS_ON_NODE"));
  return std::min(context.memory.bytes, megabytes > 0 ? megabytes * (1 << 20) / ranks_on_node : context.memory.bytes);
}

std::vector<std::string> node_warnings(const Group& node, double memory) {
  constexpr double kLittleMemory = 1e9;
  std::vector<std::string> warnings;
  std::vector<int> cores;
  int threads = 0;
  for (const auto& [count, allowed] : all_gather(node, std::pair(thread_count(), allowed_processors()))) {
    threads += count;
    cores.insert(cores.end(), allowed.begin(), allowed.end());
  }
  std::ranges::sort(cores);
  if (const auto distinct = std::unique(cores.begin(), cores.end()) - cores.begin(); threads > distinct) {
    warnings.push_back(
        fmt::format("{} threads share {} cores on {}; use fewer ranks or threads", threads, distinct, host_name()));
  }
  // Slurm may count the two hardware threads of a core.
  if (const int allotted = environment_number("SLURM_JOB_CPUS_PER_NODE"); allotted > 2 * threads) {
    warnings.push_back(
        fmt::format("the job has {} cores on {}, but uses {}; give it more threads", allotted, host_name(), threads));
  }
  if (memory < kLittleMemory) {
    warnings.push_back(fmt::format("a rank has only {} of memory; training may need more", size_text(memory)));
  }
  if (!blas_warning().empty()) warnings.push_back(blas_warning());
  return warnings;
}

Path rank_file(const Path& folder, size_t rank) { return folder / fmt::format("rank-{}", rank); }

/// Whole on rank 0. Collective.
Report report_on_ranks(const Context& context) {
  const Group& world = context.group;
  const Group node = world.node();
  const double memory = memory_of_rank(context, node.size());
  const Report mine{{"host", host_name()},
                    {"threads", thread_count()},
                    {"cores", ranges_text(allowed_processors())},
                    {"instruction_set", instruction_set()},
                    {"memory", size_text(memory)}};
  std::vector<std::string> warnings;
  for (const std::vector<std::string>& theirs : gather(world, node_warnings(node, memory))) {
    for (const std::string& warning : theirs) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
    }
  }
  Report report{{"version", version()},      {"ranks", world.size()},
                {"threads", thread_count()}, {"instruction_set", instruction_set()},
                {"mpi", mpi_version()},      {"blas", blas_version()},
                {"warnings", warnings}};
  for (const std::string& text : world.gather(json_text(mine))) report["binding"].push_back(Report::parse(text));
  return report;
}

Reply reply_with(const Report& report) {
  std::string text = fmt::format("hfm {}\nMPI: {}\nBLAS: {}\n", report.value("version", ""), report.value("mpi", ""),
                                 report.value("blas", ""));
  int rank = 0;
  for (const Report& each : report.value("binding", Report::array())) {
    text += fmt::format("rank {} of {}: {}, threads {}, cores {}, {}, {} of memory\n", rank++, report.value("ranks", 0),
                        each.value("host", ""), each.value("threads", 0), each.value("cores", ""),
                        each.value("instruction_set", ""), each.value("memory", ""));
  }
  for (const Report& warning : report["warnings"]) text += fmt::format("warning: {}\n", warning.get<std::string>());
  return {text, report};
}

/// The report that the job printed. Without one, the start of its log says why.
Report report_in(std::vector<std::string> log) {
  constexpr size_t kMostLines = 8;
  for (const std::string& line : log) {
    Report report = Report::parse(line.substr(std::min(line.find('{'), line.size())), nullptr, false);
    if (report.contains("binding")) return report;
  }
  std::erase_if(log, [](const std::string& line) { return line.find_first_not_of("- *") == std::string::npos; });
  log.erase(std::unique(log.begin(), log.end()), log.end());
  log.resize(std::min(log.size(), kMostLines));
  fail(
      "the job did not get hfm started; check 'setup' and 'launcher', and that the nodes see this program. Its log: {}",
      log.empty() ? "(empty)" : joined(log, "; "));
}

Reply try_cluster(const Invocation& invocation) {
  constexpr double kDefaultWait = 600;
  Cluster cluster = read_cluster(invocation.text("--cluster"));
  const double wait = invocation.real("--wait", 1, 1e6).value_or(kDefaultWait);
  catch_stop_signals();  // So that the job is cancelled.
  TrialJob job;
  cluster.setup.push_back(fmt::format("export {}={}", kFolderVariable, shell_quoted(job.folder().string())));
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  Reply reply =
      reply_with(report_in(job.run(invocation.context().alone(), cluster, {program, "doctor", "--json"}, wait)));
  const Report& ranks = reply.json["binding"];
  if (const int wanted = cluster.nodes * cluster.ranks_per_node; std::cmp_less(ranks.size(), wanted)) {
    reply.failure = fmt::format("the launcher started {} of {} ranks; check 'launcher'", ranks.size(), wanted);
  }
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (std::filesystem::exists(rank_file(job.folder(), rank))) continue;
    reply.failure = fmt::format("{} cannot write to {}; work in a folder that all nodes share",
                                ranks[rank].value("host", ""), job.folder().parent_path().string());
  }
  if (reply.failure.empty()) reply.text += "The job ran, and every rank can write to this folder.\n";
  return reply;
}

Reply run_doctor(const Invocation& invocation) {
  const Context& context = invocation.context();
  if (invocation.has("--cluster")) {
    Reply reply;
    context.group.on_root([&] { reply = try_cluster(invocation); });
    return reply;
  }
  if (invocation.has("--wait")) refuse("--wait needs --cluster");
  if (const char* folder = std::getenv(kFolderVariable)) {
    std::ofstream(rank_file(folder, size_t(context.group.rank())), std::ios::app).close();
  }
  return reply_with(report_on_ranks(context));
}

const Registration kDoctor(
    {.name = "doctor",
     .summary = "Show the ranks, threads, binding, instruction set and BLAS, here or in a trial job on a cluster",
     .options = {{"--cluster", "FILE", "Send a short job with this cluster file, and report on its ranks"},
                 {"--wait", "SECONDS", "How long that job may wait in the queue and run (600)"}},
     .run = run_doctor});

}  // namespace
}  // namespace hfm::cli
