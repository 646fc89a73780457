// Times a model's forward pass in memory, and prints one JSON object: forward_benchmark MODEL SOURCE

#include <fmt/format.h>

#include <algorithm>

#include "io/source.h"
#include "parallel/session.h"
#include "tasks/model.h"

namespace {

constexpr size_t kMostImages = 2000;
constexpr double kSeconds = 0.5;

void time_forward_pass(const hfm::Group& world, const char* model_path, const char* source_path) {
  const hfm::Model model = hfm::load_model(world, model_path);
  const auto source = hfm::open_source(world, {.paths = {source_path}});
  const size_t count = std::min(source->size(), kMostImages);
  const hfm::Features pixels = source->read_batch(world.share(count), model.recipe.input).pixels;
  double best = 1e9;
  const hfm::Stopwatch all;
  for (int round = 0; round < 3 || world.any(all.seconds() < kSeconds); ++round) {
    world.barrier();
    const hfm::Stopwatch one;
    model.network.stream(pixels, 0, model.network.depth(), [](hfm::Range /*rows*/, const uint8_t* /*cells*/) {});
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
    session.claim_threads(0);
    time_forward_pass(session.world(), argv[1], argv[2]);
  } catch (...) {
    failure = hfm::Failure::current();
  }
  return session.finish(failure);
}
