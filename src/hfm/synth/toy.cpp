#include "hfm/synth/toy.h"

#include <cmath>
#include <numbers>
#include <span>

#include "hfm/base/error.h"
#include "hfm/base/random.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Uniform over one arm. The arms keep their width and gap for any number of classes, by winding less.
void draw_on_spiral(const ToySettings& settings, int label, Random& random, std::span<double> point) {
  constexpr double kArmShare = 0.6;
  const double radius = std::sqrt(random.uniform());
  const double turns = (radius * settings.windings + label + random.uniform(0, kArmShare)) / settings.classes;
  point[0] = radius * std::cos(2 * std::numbers::pi * turns);
  point[1] = radius * std::sin(2 * std::numbers::pi * turns);
}

void draw_on_checkerboard(const ToySettings& settings, int label, Random& random, std::span<double> point) {
  const auto square = [&](double place) { return int((place + 1) / 2 * settings.grid); };
  do {
    for (double& place : point) place = random.uniform(-1, 1);
  } while ((square(point[0]) + square(point[1])) % 2 != label);
}

void draw_toy_point(const ToySettings& settings, int label, Random& random, std::span<double> point) {
  switch (settings.kind) {
    case ToyKind::random:
      for (double& place : point) place = random.uniform(-1, 1);
      return;
    case ToyKind::gauss:
      for (double& place : point) place = random.normal() + label * settings.distance / std::sqrt(settings.dimensions);
      return;
    case ToyKind::spiral:
      return draw_on_spiral(settings, label, random, point);
    case ToyKind::checkerboard:
      return draw_on_checkerboard(settings, label, random, point);
  }
}

}  // namespace

void ToySettings::check() const {
  if (classes != 2 && (kind == ToyKind::gauss || kind == ToyKind::checkerboard)) {
    refuse("gauss and checkerboard sets have 2 classes, not {}", classes);
  }
  if (dimensions != 2 && (kind == ToyKind::spiral || kind == ToyKind::checkerboard)) {
    refuse("spiral and checkerboard sets have 2 dimensions, not {}", dimensions);
  }
  if (points < classes) refuse("{} points are too few for {} classes", points, classes);
  // Each number is held once as it is and once as text.
  require_memory(32.0 * points * (dimensions + 1), "the toy set", "take fewer points or dimensions");
}

NumberTable make_toy(const ToySettings& settings, uint64_t seed) {
  settings.check();
  const auto dimensions = size_t(settings.dimensions);
  NumberTable table;
  for (size_t column = 1; column <= dimensions; ++column) table.columns.push_back(fmt::format("x{}", column));
  table.values.resize(size_t(settings.points) * dimensions);
  for (size_t row = 0; row < size_t(settings.points); ++row) {
    Random random(seed, "toy point", row);
    const int label = int(row) % settings.classes;
    draw_toy_point(settings, label, random, std::span(table.values).subspan(row * dimensions, dimensions));
    table.labels.push_back(std::to_string(label));
  }
  return table;
}

}  // namespace hfm
