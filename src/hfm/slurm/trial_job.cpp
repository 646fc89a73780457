#include "hfm/slurm/trial_job.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <thread>

#include "hfm/base/stopwatch.h"
#include "hfm/files/host.h"

namespace hfm {

TrialJob::TrialJob() : folder_(std::filesystem::absolute(fmt::format(".hfm-doctor-{}-{}", host_name(), ::getpid()))) {
  std::error_code error;
  std::filesystem::create_directory(folder_, error);
  if (error) refuse("cannot write to the current folder, where jobs put their logs: {}", error.message());
}

TrialJob::~TrialJob() {
  std::error_code ignored;
  cancel_jobs(queued_);
  std::filesystem::remove_all(folder_, ignored);
}

std::vector<std::string> TrialJob::run(const Context& context, Cluster cluster, std::vector<std::string> command,
                                       double seconds) {
  constexpr int kMinutes = 5;  // A short job starts sooner.
  const Batch batch{
      .name = "hfm-doctor", .command = std::move(command), .folder = folder_.parent_path(), .logs = folder_};
  check_batch(cluster, batch);
  if (cluster.seconds() > 60 * kMinutes) cluster.time = std::to_string(kMinutes);
  queued_ = submit_batches(context, cluster, {batch});
  const uint64_t number = queued_[0].number;
  context.note(fmt::format("waiting for job {}", number));
  wait(context, seconds);
  queued_.clear();

  std::ifstream log(folder_ / fmt::format("{}-{}.log", batch.name, number));
  if (!log)
    fail("the job left no log, so its node cannot write to {}; work in a folder that all nodes share",
         batch.folder.string());
  std::vector<std::string> lines;
  for (std::string line; std::getline(log, line);) lines.push_back(line);
  return lines;
}

void TrialJob::wait(const Context& context, double seconds) const {
  for (const Stopwatch clock;;) {
    const Queue queue = queue_of(queued_);
    if (queue.states.empty() && queue.error.empty()) return;
    if (clock.seconds() > seconds) {
      fail("job {} was cancelled after {} ({}); --wait allows more time", queued_[0].number, duration_text(seconds),
           queue.error.empty() ? "still " + queue.states.begin()->first : queue.error);
    }
    // Sites ask that squeue be called seldom.
    const double next = clock.seconds() + std::clamp(clock.seconds() / 4, 0.5, 10.0);
    while (clock.seconds() < next) {
      context.stop_if_cancelled();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
}

}  // namespace hfm
