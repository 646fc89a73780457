#include <algorithm>
#include <numeric>

#include "hfm/base/random.h"
#include "hfm/base/vectors.h"
#include "hfm/learn/wiring.h"

namespace hfm {
namespace {

/// New complex cells for each new pattern, at most. Noise and the field's edge make more signatures than patterns.
constexpr size_t kMostCellsForPattern = 10;

/// How much each primal cell's response rises above that to a blank field, standardised.
std::vector<float> primal_signature(const Wiring& primal, const Patterns& patterns,
                                    std::span<const Patterns::Answer> answers, Patterns::Place place) {
  std::vector<float> signature(size_t(primal.cells));
  for (const Patterns::Answer& answer : answers) {
    const size_t simple = patterns.simple_cell(answer, place);
    if (simple == SIZE_MAX || primal.cell_of[simple] == Wiring::kUnwired) continue;
    float& value = signature[size_t(primal.cell_of[simple])];
    value = std::max(value, answer.gain);
  }
  standardise(signature);
  return signature;
}

/// Of the `founded` cells after the primal ones, keeps those that pool some template over half of the finest scale.
/// The others answer in a few places only, which would make the signature depend on position.
void keep_invariant_cells(Wiring& wiring, size_t founded, const Stack& field) {
  const int primal = wiring.cells;
  const Window finest = field.scales.front();
  std::vector<int> renumbered(founded, Wiring::kUnwired);
  for (size_t plane = 0; plane < wiring.cell_of.size(); plane += field.shape.plane_cells()) {
    std::vector<int> counts(founded);
    for (const int cell : std::span(wiring.cell_of).subspan(plane, size_t(finest.height) * size_t(finest.width))) {
      if (cell < primal) continue;
      const auto index = size_t(cell - primal);
      if (2 * ++counts[index] > finest.height * finest.width && renumbered[index] == Wiring::kUnwired) {
        renumbered[index] = wiring.cells++;
      }
    }
  }
  for (int& cell : wiring.cell_of) cell = cell < primal ? cell : renumbered[size_t(cell - primal)];
}

}  // namespace

Wiring bootstrap(const Wiring& primal, const Patterns& patterns, const TraceSettings& settings, uint64_t seed) {
  const Stack& field = patterns.field();
  std::vector<std::vector<Patterns::Answer>> answers;
  std::vector<std::pair<int, Patterns::Place>> frames;
  for (int pattern = patterns.primal(); pattern < patterns.count(); ++pattern) {
    for (size_t variant = 0; variant < Patterns::kVariants; ++variant) {
      answers.push_back(patterns.answers(pattern, variant));
    }
    for (size_t scale = 0; scale < field.scales.size(); ++scale) {
      const Window size = field.scales[scale];
      for (int at = 0; at < size.width * size.height; ++at) {
        frames.push_back({pattern, {scale, at % size.width, at / size.width}});
      }
    }
  }
  Random random(seed, "bootstrap");
  random.shuffle(frames);

  Wiring wiring = primal;
  wiring.cell_of.resize(size_t(patterns.count()) * field.shape.plane_cells(), Wiring::kUnwired);
  const size_t most = kMostCellsForPattern * size_t(patterns.count() - patterns.primal());
  std::vector<std::vector<float>> founders;
  for (const auto& [pattern, place] : frames) {
    const size_t row = size_t(pattern - patterns.primal()) * Patterns::kVariants + random.below(Patterns::kVariants);
    std::vector<float> signature = primal_signature(primal, patterns, answers[row], place);
    size_t cell = founders.size();
    double best = settings.join;
    for (size_t each = 0; each < founders.size(); ++each) {
      const double correlation = std::inner_product(signature.begin(), signature.end(), founders[each].begin(), 0.0F);
      if (correlation >= best) cell = each;
      best = std::max(best, correlation);
    }
    if (cell == founders.size()) {
      if (cell == most || std::ranges::max(signature) == 0) continue;
      founders.push_back(std::move(signature));
    }
    wiring.cell_of[size_t(pattern) * field.shape.plane_cells() + patterns.position(place)] = primal.cells + int(cell);
  }
  keep_invariant_cells(wiring, founders.size(), field);
  return wiring;
}

}  // namespace hfm
