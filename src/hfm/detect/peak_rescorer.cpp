#include "hfm/detect/peak_rescorer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kPeaksAtOnce = 96;
constexpr double kLeastToRescore = 0.2, kLeastVote = 0.2, kLeastCertainty = 0.2;
constexpr double kFarthestOffset = 0.25, kLargestLogSize = 1;

constexpr const char* kStoredRescorer = "detector/judge";

}  // namespace

/// What one window gives, or the weighted sum of several.
struct PeakRescorer::Estimate {
  std::vector<float> scores;
  std::array<double, 4> place{};  ///< The centre and the size.
  double certainty = 0;           ///< How well the window takes itself to fit an object.

  Detection detection() const {
    const auto best = std::ranges::max_element(scores);
    return {Box::around(place[0], place[1], place[2], place[3]), int(best - scores.begin()), *best};
  }
};

bool PeakRescorer::is_in(const Bundle& bundle) { return KernelHead::is_in(bundle, kStoredRescorer); }

PeakRescorer::PeakRescorer(const Bundle& bundle, const FeatureSpace& space)
    : classes_(size_t(space.classes)), head_(bundle, kStoredRescorer, space, classes_ + kPlaceOutputs) {}

std::vector<PeakRescorer::Estimate> PeakRescorer::estimates(const Grid& grid, const Features& planes,
                                                            std::span<const Spot> spots) const {
  const std::vector<float> outputs = head_(grid.windows(planes, spots));
  std::vector<Estimate> all;
  for (size_t row = 0; row < spots.size(); ++row) {
    const float* scores = outputs.data() + row * head_.outputs();
    const float* place = scores + classes_;
    // Least squares shrink all these outputs alike where they are unsure, which the division undoes.
    const double certainty = std::max<double>(place[kFit], kLeastCertainty);
    const auto output = [&](Output which, double limit) { return std::clamp(place[which] / certainty, -limit, limit); };
    const Box box = grid.box_at(spots[row].x, spots[row].y);
    all.push_back({{scores, scores + classes_},
                   {box.centre_x() + box.width * output(kAcross, kFarthestOffset),
                    box.centre_y() + box.height * output(kDown, kFarthestOffset),
                    box.width * std::exp(output(kWidth, kLargestLogSize)),
                    box.height * std::exp(output(kHeight, kLargestLogSize))},
                   certainty});
  }
  return all;
}

void PeakRescorer::rescore_some(const Grid& grid, const Features& planes, std::span<const Peak> peaks,
                                Detection* found) const {
  std::vector<Spot> spots;
  for (const Peak& peak : peaks) spots.push_back(peak.spot);
  std::vector<Estimate> scored = estimates(grid, planes, spots);

  // A promising detection is scored again from the four windows around it, weighted by their nearness.
  struct Vote {
    size_t estimate;
    double weight;
  };
  std::vector<std::vector<Vote>> votes(peaks.size());
  for (size_t index = 0; index < peaks.size(); ++index) {
    found[index] = scored[index].detection();
    if (std::ranges::max(scored[index].scores) < kLeastToRescore) continue;
    const double x = grid.x_of(found[index].box), y = grid.y_of(found[index].box);
    for (const double top : {std::floor(y), std::floor(y) + 1}) {
      for (const double left : {std::floor(x), std::floor(x) + 1}) {
        const double weight = (1 - std::abs(x - left)) * (1 - std::abs(y - top));
        if (weight < kLeastVote) continue;
        const Spot spot = grid.nearest(left, top, planes.shape);
        votes[index].push_back({size_t(std::ranges::find(spots, spot) - spots.begin()), weight});
        if (votes[index].back().estimate == spots.size()) spots.push_back(spot);
      }
    }
  }
  std::ranges::move(estimates(grid, planes, std::span(spots).subspan(peaks.size())), std::back_inserter(scored));

  for (size_t index = 0; index < peaks.size(); ++index) {
    if (votes[index].empty()) continue;
    Estimate sum{std::vector<float>(classes_)};
    double total = 0;
    for (const auto [place, weight] : votes[index]) {
      const Estimate& estimate = scored[place];
      for (size_t label = 0; label < classes_; ++label) sum.scores[label] += float(weight) * estimate.scores[label];
      for (size_t i = 0; i < sum.place.size(); ++i) sum.place[i] += weight * estimate.certainty * estimate.place[i];
      sum.certainty += weight * estimate.certainty;
      total += weight;
    }
    for (float& score : sum.scores) score /= float(total);
    for (double& value : sum.place) value /= sum.certainty;
    found[index] = sum.detection();
  }
}

std::vector<Detection> PeakRescorer::rescore(const Grid& grid, const Features& planes,
                                             std::span<const Peak> peaks) const {
  std::vector<Detection> all(peaks.size());
  const size_t parts = divide_up(peaks.size(), kPeaksAtOnce);
  parallel_for(parts, [&](size_t part) {
    const Range range = share_of(peaks.size(), part, parts);
    rescore_some(grid, planes, peaks.subspan(range.begin, range.size()), all.data() + range.begin);
  });
  return all;
}

}  // namespace hfm
