#include "hfm/detect/judge.h"

#include <array>
#include <cmath>

#include "hfm/heads/arrays.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kPeaksAtOnce = 96;
constexpr double kWorthSecondLook = 0.2, kLeastVote = 0.2, kLeastCertainty = 0.2;
constexpr double kFarthestOffset = 0.25, kLargestLogSize = 1;

float judge_width(const Bundle& bundle) {
  const float width = finite_values(bundle, "detector/judge-width", {1})[0];
  if (width <= 0) refuse("detector/judge-width is not positive");
  return width;
}

}  // namespace

/// What one window says, or the weighted sum of several.
struct Judge::Opinion {
  std::vector<float> scores;
  std::array<double, 4> place{};  ///< The centre and the size.
  double certainty = 0;           ///< How well the window takes itself to fit an object.

  Detection find() const {
    const auto best = std::ranges::max_element(scores);
    return {Box::around(place[0], place[1], place[2], place[3]), int(best - scores.begin()), *best};
  }
};

void Judge::save(const Features& centres, float width, const LinearFunctions& functions, Bundle& bundle) {
  bundle.arrays["detector/judge-centres"] = array_of(centres);
  bundle.arrays["detector/judge-width"] = Array::of(&width, {1});
  bundle.arrays["detector/judge-weights"] = Array::of(functions.weights.data(), {functions.bias.size(), centres.rows});
  bundle.arrays["detector/judge-bias"] = Array::of(functions.bias.data(), {functions.bias.size()});
}

bool Judge::is_in(const Bundle& bundle) { return bundle.arrays.contains("detector/judge-centres"); }

Judge::Judge(const Bundle& bundle, const FeatureSpace& space)
    : classes_(size_t(space.classes)),
      map_(checked_rows(bundle, "detector/judge-centres", space), judge_width(bundle)) {
  const size_t outputs = classes_ + kPlaceOutputs;
  const std::span<const float> weights = finite_values(bundle, "detector/judge-weights", {outputs, map_.size()});
  weights_ = PackedRows({weights.data(), Element::float32, outputs, map_.size()});
  const std::span<const float> bias = finite_values(bundle, "detector/judge-bias", {outputs});
  bias_.assign(bias.begin(), bias.end());
}

std::vector<Judge::Opinion> Judge::opinions(const Grid& grid, const Features& planes,
                                            std::span<const Spot> spots) const {
  std::vector<float> outputs(spots.size() * bias_.size());
  product_matrix(Product::dot, rows_of(map_(grid.windows(planes, spots))), weights_, outputs.data());
  std::vector<Opinion> all;
  for (size_t row = 0; row < spots.size(); ++row) {
    float* scores = outputs.data() + row * bias_.size();
    std::transform(bias_.begin(), bias_.end(), scores, scores, std::plus());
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

void Judge::judge_some(const Grid& grid, const Features& planes, std::span<const Peak> peaks, Detection* finds) const {
  std::vector<Spot> spots;
  for (const Peak& peak : peaks) spots.push_back(peak.spot);
  std::vector<Opinion> heard = opinions(grid, planes, spots);

  // A promising find is heard again from the four windows around it, weighted by their nearness.
  struct Vote {
    size_t opinion;
    double weight;
  };
  std::vector<std::vector<Vote>> votes(peaks.size());
  for (size_t index = 0; index < peaks.size(); ++index) {
    finds[index] = heard[index].find();
    if (std::ranges::max(heard[index].scores) < kWorthSecondLook) continue;
    const double x = grid.x_of(finds[index].box), y = grid.y_of(finds[index].box);
    for (const double top : {std::floor(y), std::floor(y) + 1}) {
      for (const double left : {std::floor(x), std::floor(x) + 1}) {
        const double weight = (1 - std::abs(x - left)) * (1 - std::abs(y - top));
        if (weight < kLeastVote) continue;
        const Spot spot = grid.nearest(left, top, planes.shape);
        votes[index].push_back({size_t(std::ranges::find(spots, spot) - spots.begin()), weight});
        if (votes[index].back().opinion == spots.size()) spots.push_back(spot);
      }
    }
  }
  std::ranges::move(opinions(grid, planes, std::span(spots).subspan(peaks.size())), std::back_inserter(heard));

  for (size_t index = 0; index < peaks.size(); ++index) {
    if (votes[index].empty()) continue;
    Opinion sum{std::vector<float>(classes_)};
    double total = 0;
    for (const auto [place, weight] : votes[index]) {
      const Opinion& opinion = heard[place];
      for (size_t label = 0; label < classes_; ++label) sum.scores[label] += float(weight) * opinion.scores[label];
      for (size_t i = 0; i < sum.place.size(); ++i) sum.place[i] += weight * opinion.certainty * opinion.place[i];
      sum.certainty += weight * opinion.certainty;
      total += weight;
    }
    for (float& score : sum.scores) score /= float(total);
    for (double& value : sum.place) value /= sum.certainty;
    finds[index] = sum.find();
  }
}

std::vector<Detection> Judge::finds(const Grid& grid, const Features& planes, std::span<const Peak> peaks) const {
  std::vector<Detection> all(peaks.size());
  const size_t parts = divide_up(peaks.size(), kPeaksAtOnce);
  parallel_for(parts, [&](size_t part) {
    const Range range = share_of(peaks.size(), part, parts);
    judge_some(grid, planes, peaks.subspan(range.begin, range.size()), all.data() + range.begin);
  });
  return all;
}

}  // namespace hfm
