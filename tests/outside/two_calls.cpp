// Trains and classifies from arrays in two threads at once, with the core alone, and cancels one of them.

#include <hfm/model/predict.h>
#include <hfm/train/train.h>

#include <atomic>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

namespace {

/// Noisy upright and level stripes, which take turns.
class Stripes {
 public:
  Stripes(size_t count, size_t side, unsigned seed) : shape_{count, side, side}, pixels_(count * side * side) {
    std::mt19937 random(seed);
    for (size_t image = 0; image < count; ++image) {
      labels_.emplace_back(image % 2 == 0 ? "upright" : "level");
      const size_t phase = random() % 12;
      for (size_t cell = 0; cell < side * side; ++cell) {
        const size_t across = image % 2 == 0 ? cell % side : cell / side;
        pixels_[image * side * side + cell] = uint8_t((across + phase) / 6 % 2 * 120 + random() % 100);
      }
    }
  }

  hfm::SharedSource source() const {
    return hfm::array_images(hfm::ArrayReader::in_memory("stripes", pixels_.data(), shape_), {.labels = labels_});
  }

 private:
  std::vector<size_t> shape_;
  std::vector<uint8_t> pixels_;
  std::vector<std::string> labels_;
};

struct Lines : hfm::Log {
  std::vector<std::string> lines;
  void note(std::string_view line) override { lines.emplace_back(line); }
};

/// Trains, takes the model through its bytes, and returns its accuracy on new images.
double accuracy(const hfm::Context& context, size_t side) {
  const Stripes examples(20, side, 1), tests(40, side, 2);
  const hfm::Recipe recipe =
      hfm::make_recipe("default", {{"input.width", "32"}, {"input.height", "32"}, {"views.count", "200"}});
  const hfm::Model trained = hfm::train(context, examples.source(), {.recipe = recipe}).model;
  const hfm::Model model = hfm::model_from_bytes(hfm::model_bytes(trained));
  const hfm::SharedSource source = tests.source();
  size_t right = 0;
  hfm::predict(context, *source, model, {}, [&](size_t item, const hfm::Prediction& answer) {
    right += model.labels[size_t(answer.label)] == source->label(item) ? 1 : 0;
  });
  return double(right) / double(source->size());
}

}  // namespace

int main() {
  const auto first_log = std::make_shared<Lines>(), second_log = std::make_shared<Lines>();
  std::atomic<bool> cancel = false, stopped = false;
  std::atomic<int> rounds = 0;
  std::thread second([&] {
    try {
      for (;; ++rounds) accuracy({.threads = 2, .log = second_log, .cancelled = [&] { return cancel.load(); }}, 40);
    } catch (const hfm::Stopped&) {
      stopped = true;
    }
  });
  const hfm::Context context{.threads = 2, .log = first_log};
  double beside = 0;
  for (bool whole_round = false; !whole_round; whole_round = rounds > 0) beside = accuracy(context, 48);
  cancel = true;
  const double after = accuracy(context, 48);
  second.join();
  std::cout << nlohmann::json{{"beside", beside},
                              {"after", after},
                              {"stopped", stopped.load()},
                              {"first_log", first_log->lines},
                              {"second_log", second_log->lines}}
            << '\n';
}
