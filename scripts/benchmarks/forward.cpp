// Times a model's forward pass in memory, and prints one JSON object: forward_benchmark MODEL SOURCE

#include <fmt/format.h>

#include <algorithm>

#include "hfm/base/stopwatch.h"
#include "hfm/model/model.h"
#include "hfm/mpi/session.h"
#include "hfm/outputs/model_file.h"
#include "hfm/parallel/threads.h"
#include "hfm/sources/open_source.h"

namespace {

constexpr size_t kMostImages = 2000;
constexpr double kSeconds = 0.5;

void time_forward_pass(const hfm::Context& context, const char* model_path, const char* source_path) {
  const hfm::Group& world = context.group;
  const hfm::Model model = hfm::read_model(context, model_path);
  const auto source = hfm::open_source(context, {.paths = {source_path}});
  const size_t count = std::min(source->size(), kMostImages);
  const hfm::Features pixels = source->read_batch(world.share(count), model.recipe.input).pixels;
  double best = 1e9;
  const hfm::Stopwatch all;
  for (int round = 0; round < 3 || world.any(all.seconds() < kSeconds); ++round) {
    world.barrier();
    const hfm::Stopwatch one;
    model.network().stream(pixels, 0, model.network().depth(), [](hfm::Range /*rows*/, const uint8_t* /*cells*/) {});
    world.barrier();
    best = std::min(best, one.seconds());
  }
  if (world.is_root()) fmt::print("{{\"images_per_second\": {}}}\n", double(count) / best);
}

}  // namespace

int main(int argc, char** argv) {
  hfm::Session session;
  hfm::Failure failure;
  try {
    if (argc != 3) hfm::refuse("usage: forward_benchmark MODEL SOURCE");
    const hfm::Context context = session.context(0);
    hfm::run_in(context, [&] { time_forward_pass(context, argv[1], argv[2]); });
  } catch (...) {
    failure = hfm::Failure::current();
  }
  return session.finish(failure);
}
