#include "hfm/detect/lessons.h"

#include <cmath>
#include <numbers>

#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

// An object is in the middle of a window within this share of the patch, or half a cell if that is more.
constexpr double kMiddle = 0.07;
// The same for its size, as a logarithm.
constexpr double kRightSize = 0.15;
// In multiples of those: where the target has fallen to 0.
constexpr double kTooFar = 2.6;
constexpr size_t kFalseAlarms = 8;  // in each scene
constexpr double kOffCentreShare = 0.6;

using Lesson = std::pair<Features, std::vector<WindowTarget>>;

/// The target for the patch `window`, among the objects of its scene.
WindowTarget target_for(const Grid& grid, const Box& window, std::span<const Detection> objects) {
  WindowTarget target;
  double nearest = kTooFar;
  for (const auto& [box, label, score] : objects) {
    const double across = box.centre_x() - window.centre_x(), down = box.centre_y() - window.centre_y();
    const double off = std::max({std::abs(across) / std::max(kMiddle * window.width, 0.501 * grid.stride_x()),
                                 std::abs(down) / std::max(kMiddle * window.height, 0.501 * grid.stride_y()),
                                 std::abs(std::log(box.area() / window.area())) / 2 / kRightSize});
    if (off >= nearest) continue;
    nearest = off;
    const double fit = std::min((kTooFar - off) / (kTooFar - 1), 1.0);
    target = {label,
              {float(fit), float(fit * across / window.width), float(fit * down / window.height),
               float(fit * std::log(box.width / window.width)), float(fit * std::log(box.height / window.height))}};
  }
  return target;
}

Lesson lesson_from(const Scanner& scanner, Scene scene, Random& random) {
  const Grid& grid = scanner.grid();
  const Level level = scanner.level(scene.image, scene.image.shape.width, scene.image.shape.height);
  for (Detection& object : scene.objects) object.box = level.from_scene(object.box);
  const Features planes = scanner.features(level);
  std::vector<Spot> spots;
  std::vector<WindowTarget> targets;
  const auto target_at = [&](Spot spot) { return target_for(grid, grid.box_at(spot.x, spot.y), scene.objects); };
  const auto take = [&](Spot spot) {
    if (std::ranges::count(spots, spot) > 0) return;
    spots.push_back(spot);
    targets.push_back(target_at(spot));
  };

  for (const Detection& object : scene.objects) {
    const double x = grid.x_of(object.box), y = grid.y_of(object.box);
    take(grid.nearest(x, y, planes.shape));
    if (random.uniform() >= kOffCentreShare) continue;
    const double reach = random.uniform(0.1, 0.3), angle = random.uniform(0, 2 * std::numbers::pi);
    take(grid.nearest(x + std::cos(angle) * std::max(1.0, reach * grid.patch().width / grid.stride_x()),
                      y + std::sin(angle) * std::max(1.0, reach * grid.patch().height / grid.stride_y()),
                      planes.shape));
  }
  const size_t wanted = spots.size() + kFalseAlarms;
  if (scanner.responds()) {
    std::vector<Peak> peaks = find_peaks(scanner.best_responses(planes), -INFINITY);
    std::ranges::stable_sort(peaks, std::greater(), &Peak::value);
    for (const Peak& peak : peaks) {
      if (spots.size() + 1 < wanted && target_at(peak.spot).fit() < 0.5) take(peak.spot);
    }
  }
  const Shape room = grid.spots(planes.shape);
  for (size_t left = wanted - spots.size(); left > 0; --left) {
    take({int(random.below(size_t(room.width))), int(random.below(size_t(room.height)))});
  }
  return {grid.windows(planes, spots), targets};
}

}  // namespace

void Lessons::add(const Context& context, const Scanner& scanner, const TrainingScenes& scenes, Range numbers,
                  bool held_out, uint64_t seed) {
  const size_t turn = 32 * size_t(context.group.size()) * std::max<size_t>(1, numbers.size() / 1000);
  Progress progress(context, "learning from scenes", numbers.size());
  for (size_t begin = numbers.begin; begin < numbers.end; begin += turn) {
    const size_t count = std::min(turn, numbers.end - begin);
    const Range share = context.group.share(count);
    std::vector<Lesson> mine(share.size());
    context.group.together([&] {
      parallel_for(mine.size(), [&](size_t index) {
        const size_t number = begin + share.begin + index;
        Random random(seed, held_out ? "held-out windows" : "windows", number);
        mine[index] = lesson_from(scanner, scenes.scene(number), random);
      });
    });
    for (std::vector<Lesson>& some : all_gather(context.group, std::move(mine))) {
      for (auto& [windows, targets] : some) {
        for (size_t row = 0; row < targets.size(); ++row) {
          places_.emplace_back(windows_.size(), row);
          targets_.push_back(targets[row]);
          targets_.back().held_out = held_out;
        }
        windows_.push_back(std::move(windows));
      }
    }
    progress.advance(count);
  }
}

Examples Lessons::examples() const {
  Examples examples{space_};
  for (const WindowTarget& target : targets_) {
    examples.labels.push_back(target.fit() == 1 ? target.label : Examples::kClutter);
    examples.held_out.push_back(target.held_out);
  }
  examples.read = [this](std::span<const size_t> indices) {
    Features rows(space_.shape, space_.encoding, indices.size());
    for (size_t row = 0; row < rows.rows; ++row) {
      const auto [scene, window] = places_[indices[row]];
      std::copy_n(windows_[scene].row(window), rows.row_bytes(), rows.row(row));
    }
    return rows;
  };
  return examples;
}

}  // namespace hfm
