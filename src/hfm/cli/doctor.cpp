#include <cblas.h>

#include "hfm/base/text.h"
#include "hfm/base/version.h"
#include "hfm/cli/command.h"
#include "hfm/files/host.h"
#include "hfm/kernels/isa.h"
#include "hfm/mpi/session.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm::cli {
namespace {

std::vector<std::string> doctor_warnings(const Group& world) {
  std::vector<std::string> warnings;
  std::vector<int> cores;
  int threads = 0;
  for (const auto& [count, allowed] : all_gather(world.node(), std::pair(thread_count(), allowed_processors()))) {
    threads += count;
    cores.insert(cores.end(), allowed.begin(), allowed.end());
  }
  std::ranges::sort(cores);
  const auto distinct = std::unique(cores.begin(), cores.end()) - cores.begin();
  if (threads > distinct) {
    warnings.push_back(
        fmt::format("{} threads share {} cores on {}; use fewer ranks or threads", threads, distinct, host_name()));
  }
  if (openblas_get_parallel() == OPENBLAS_THREAD) {
    warnings.emplace_back("this OpenBLAS has its own threads, which fight with OpenMP's; install its OpenMP build");
  }
  return warnings;
}

Reply run_doctor(const Invocation& invocation) {
  const Group& world = invocation.context().group;
  const std::vector<std::string> warnings = doctor_warnings(world);
  const nlohmann::ordered_json mine{{"host", host_name()},
                                    {"threads", thread_count()},
                                    {"cores", ranges_text(allowed_processors())},
                                    {"instruction_set", instruction_set()},
                                    {"memory", size_text(invocation.context().memory.bytes)}};
  Reply reply{.json = {{"version", version()},
                       {"ranks", world.size()},
                       {"threads", thread_count()},
                       {"instruction_set", instruction_set()},
                       {"mpi", mpi_version()},
                       {"blas", openblas_get_config()},
                       {"warnings", warnings}}};
  reply.text = fmt::format("hfm {}\nMPI: {}\nBLAS: {}\n", version(), mpi_version(), openblas_get_config());
  int rank = 0;
  for (const std::string& text : world.gather(mine.dump())) {
    const auto each = nlohmann::ordered_json::parse(text);
    reply.json["binding"].push_back(each);
    reply.text += fmt::format("rank {} of {}: {}, threads {}, cores {}, {}, {} of memory\n", rank++, world.size(),
                              each.value("host", ""), each.value("threads", 0), each.value("cores", ""),
                              each.value("instruction_set", ""), each.value("memory", ""));
  }
  for (const std::string& warning : warnings) reply.text += fmt::format("warning: {}\n", warning);
  return reply;
}

const Registration kDoctor({.name = "doctor",
                            .summary = "Show the ranks, threads, binding, instruction set and BLAS",
                            .run = run_doctor});

}  // namespace
}  // namespace hfm::cli
