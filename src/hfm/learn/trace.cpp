#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "hfm/base/random.h"
#include "hfm/learn/wiring.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

struct Frame {
  int pattern = -1;  ///< None: the field is blank.
  Patterns::Place place;
};

/// One showing: the pattern moves in straight lines, a cell or two in each frame, and turns at the field's edge.
/// It also comes nearer or recedes by one scale.
void drift(int pattern, const std::vector<Window>& scales, size_t count, Random& random, std::vector<Frame>& frames) {
  constexpr double kZoomChance = 0.5;
  size_t scale = 0;
  double x = random.uniform();  // As shares of the field, which a change of scale keeps.
  double y = random.uniform();
  double heading = random.uniform(0, 2 * std::numbers::pi);
  for (size_t frame = 0; frame < count; ++frame) {
    if (random.uniform() < kZoomChance) {
      // Metropolis's rule, so that all positions of all scales are visited equally often.
      const size_t next = random.below(2) == 0 ? scale - 1 : scale + 1;
      const auto area = [&](size_t index) { return double(scales[index].width * scales[index].height); };
      if (next < scales.size() && random.uniform() < area(next) / area(scale)) scale = next;
    }
    const Window size = scales[scale];
    const double step = random.uniform(1, 2);
    const double next_x = x + step * std::cos(heading) / size.width;
    const double next_y = y + step * std::sin(heading) / size.height;
    if (next_x >= 0 && next_x < 1 && next_y >= 0 && next_y < 1) {
      x = next_x;
      y = next_y;
    } else {
      heading = random.uniform(0, 2 * std::numbers::pi);
    }
    frames.push_back({pattern, {scale, int(x * size.width), int(y * size.height)}});
  }
}

/// For each variant of each primal pattern, the simple cells that are active near it.
std::vector<std::vector<Patterns::Answer>> active_cells(const Patterns& patterns, double gamma) {
  std::vector<std::vector<Patterns::Answer>> all;
  for (size_t row = 0; row < size_t(patterns.primal()) * Patterns::kVariants; ++row) {
    auto& answers = all.emplace_back(patterns.answers(int(row / Patterns::kVariants), row % Patterns::kVariants));
    const auto response = [&](const Patterns::Answer& answer) { return patterns.blank(answer.plane) + answer.gain; };
    if (answers.empty()) continue;
    const Patterns::Answer best = std::ranges::max(answers, {}, response);
    const double least = response(best) - (1 - gamma) * best.gain;
    std::erase_if(answers, [&](const Patterns::Answer& answer) { return response(answer) < least; });
  }
  return all;
}

/// Complex cells under the trace rule. Each weight is kept divided by its cell's `fade`, so that the decay of all of a
/// cell's weights is one multiplication.
class TraceCells {
 public:
  TraceCells(size_t cells, size_t inputs, double alpha, double delta, Random& random)
      : cells_(cells), alpha_(alpha), delta_(delta), weights_(cells * inputs), fade_(cells, 1), trace_(cells) {
    for (double& weight : weights_) weight = kFirstWeight * alpha * random.uniform(0.5, 1);
  }

  void see(std::span<const size_t> active) {
    size_t winner = cells_;
    double strongest = 0;
    for (size_t cell = 0; cell < cells_; ++cell) {
      double drive = 0;
      for (const size_t input : active) drive += weight(input, cell);
      if (drive > strongest) winner = cell;
      strongest = std::max(strongest, drive);
    }
    for (size_t cell = 0; cell < cells_; ++cell) {
      trace_[cell] = (1 - delta_) * trace_[cell] + (cell == winner ? delta_ : 0);
      if (trace_[cell] < 1e-12) trace_[cell] = 0;
      const double rate = std::min(0.5, alpha_ * trace_[cell]);
      fade_[cell] *= 1 - rate;
      for (const size_t input : active) weights_[input * cells_ + cell] += rate / fade_[cell];
      if (fade_[cell] > 1e-100) continue;
      for (size_t at = cell; at < weights_.size(); at += cells_) weights_[at] *= fade_[cell];
      fade_[cell] = 1;
    }
  }

  /// The complex cell that an input drives most.
  int owner(size_t input) const {
    size_t best = 0;
    for (size_t cell = 1; cell < cells_; ++cell) best = weight(input, cell) > weight(input, best) ? cell : best;
    return int(best);
  }

 private:
  /// Below what one visit teaches, but above what is left in a cell that learned another pattern.
  static constexpr double kFirstWeight = 0.1;

  double weight(size_t input, size_t cell) const { return weights_[input * cells_ + cell] * fade_[cell]; }

  size_t cells_;
  double alpha_, delta_;
  std::vector<double> weights_, fade_, trace_;
};

}  // namespace

Wiring learn_by_trace(const Patterns& patterns, const TraceSettings& settings, bool shuffled, uint64_t seed) {
  const Stack& field = patterns.field();
  const auto primal = size_t(patterns.primal());
  const size_t inputs = primal * field.shape.plane_cells();
  double positions = 0;
  for (const Window scale : field.scales) positions += scale.width * scale.height;
  const auto showing = size_t(std::ceil(settings.coverage * positions));
  // The trace must fade between showings, or the last pattern's cell would take the next pattern too.
  const auto pause = size_t(10 / settings.delta);
  require_memory(8.0 * double(inputs * primal) + double(sizeof(Frame) * (showing + pause) * primal) * settings.showings,
                 "the trace rule", "use fewer templates, or lower trace.coverage");

  Random random(seed, "trace");
  std::vector<int> order(primal);
  std::iota(order.begin(), order.end(), 0);
  std::vector<Frame> frames;
  for (int round = 0; round < settings.showings; ++round) {
    random.shuffle(order);
    for (const int pattern : order) {
      drift(pattern, field.scales, showing, random, frames);
      frames.resize(frames.size() + pause);
    }
  }
  if (shuffled) random.shuffle(frames);

  const auto answers = active_cells(patterns, settings.gamma);
  TraceCells cells(primal, inputs, settings.alpha / positions, settings.delta, random);
  std::vector<bool> seen(inputs);
  std::vector<size_t> active;
  for (const Frame& frame : frames) {
    active.clear();
    if (frame.pattern < 0) {
      cells.see(active);
      continue;
    }
    for (const auto& answer :
         answers[size_t(frame.pattern) * Patterns::kVariants + random.below(Patterns::kVariants)]) {
      if (const size_t input = patterns.simple_cell(answer, frame.place); input != SIZE_MAX) active.push_back(input);
    }
    for (const size_t input : active) seen[input] = true;
    cells.see(active);
  }

  Wiring wiring{int(primal), std::vector<int>(inputs, Wiring::kUnwired)};
  for (size_t input = 0; input < inputs; ++input) {
    if (seen[input]) wiring.cell_of[input] = cells.owner(input);
  }
  return wiring;
}

}  // namespace hfm
