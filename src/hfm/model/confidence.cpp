#include "hfm/model/confidence.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "hfm/heads/arrays.h"

namespace hfm {
namespace {

constexpr const char *kScoreWeights = "confidence/score_weights", *kSignScales = "confidence/sign_scales";
constexpr const char* kHeldOutNovelties = "confidence/novelties";
constexpr size_t kScoreSignals = 3, kNoveltySigns = 3;
using NoveltySigns = std::array<float, kNoveltySigns>;

/// Three rising functions of a row's centred scores, so that the softmax suits any head: the scores themselves, the
/// squares of the positive ones, and the scores divided by their spread.
std::array<Scores, kScoreSignals> score_signals(const Scores& scores) {
  constexpr float kNoScore = -1e30F;
  std::array<Scores, kScoreSignals> signals{scores, scores, scores};
  for (size_t row = 0; row < scores.rows(); ++row) {
    const std::span<float> centred = signals[0].row(row);
    float least = std::max(scores.best(row).score, kNoScore);
    for (const float score : centred) least = score > kNoScore ? std::min(least, score) : least;
    double mean = 0, variance = 0;
    for (float& score : centred) mean += (score = std::max(score, least)) / double(centred.size());
    for (float& score : centred) variance += std::pow(score = float(score - mean), 2) / double(centred.size());
    const float gain = variance > 1e-30 ? float(1 / std::sqrt(variance)) : 0;
    for (size_t label = 0; label < centred.size(); ++label) {
      signals[1].row(row)[label] = centred[label] > 0 ? centred[label] * centred[label] : 0;
      signals[2].row(row)[label] = centred[label] * gain;
    }
  }
  return signals;
}

NoveltySigns signs_of(float score, const Exemplars::Nearest& nearest) {
  return {-score, nearest.distance, nearest.chord};
}

/// `scales` has each sign's median and then its gain, which is 0 if the sign is not used.
float novelty_of(const NoveltySigns& signs, std::span<const float> scales) {
  constexpr float kLeastNovelty = -10;
  float worst = kLeastNovelty;
  for (size_t sign = 0; sign < signs.size(); ++sign) {
    if (scales[2 * sign + 1] > 0) worst = std::max(worst, (signs[sign] - scales[2 * sign]) * scales[2 * sign + 1]);
  }
  return std::min(worst, 1e30F);
}

}  // namespace

Confidence::Confidence(Bundle arrays, const FeatureSpace& space)
    : arrays_(std::move(arrays)),
      exemplars_(arrays_, space),
      score_weights_(finite_values(arrays_, kScoreWeights, {kScoreSignals})),
      sign_scales_(finite_values(arrays_, kSignScales, {kNoveltySigns, 2})),
      held_out_novelties_(finite_values(arrays_, kHeldOutNovelties, {0})) {}

void Confidence::calibrate(const HeldOutEvidence& evidence, Bundle& arrays) {
  // Scores of items that the fit has seen are too good, so they may not make the model very sure.
  const SoftmaxFit fit = fit_softmax(
      score_signals(evidence.scores), evidence.labels,
      {.penalty = evidence.scores_are_held_out ? SoftmaxOptions().penalty : double(evidence.labels.size()) / 20});
  const std::vector<float> weights(fit.weights.begin(), fit.weights.end());
  arrays.arrays[kScoreWeights] = Array::of(weights.data(), {kScoreSignals});

  std::vector<NoveltySigns> signs;
  for (size_t place = 0; place < evidence.measured.size(); ++place) {
    signs.push_back(signs_of(evidence.scores.best(evidence.measured[place]).score, evidence.nearest[place]));
  }
  std::array<float, 2 * kNoveltySigns> scales{};
  for (size_t sign = evidence.scores_are_held_out ? 0 : 1; sign < kNoveltySigns; ++sign) {
    std::vector<float> values;
    for (const NoveltySigns& each : signs) values.push_back(each[sign]);
    std::ranges::sort(values);
    const float median = values[values.size() / 2];
    const float width = std::max(values[values.size() * 9 / 10] - median, std::abs(median) / 50);
    if (!(width > 1e-30F && width < 1e30F)) continue;
    scales[2 * sign] = median;
    scales[2 * sign + 1] = 1 / width;
  }
  arrays.arrays[kSignScales] = Array::of(scales.data(), {kNoveltySigns, 2});
  std::vector<float> novelties;
  for (const NoveltySigns& each : signs) novelties.push_back(novelty_of(each, scales));
  std::ranges::sort(novelties);
  arrays.arrays[kHeldOutNovelties] = Array::of(novelties.data(), {novelties.size()});
}

Scores Confidence::probabilities(const Scores& scores) const {
  const SoftmaxFit fit{{score_weights_.begin(), score_weights_.end()}};
  const auto signals = score_signals(scores);
  Scores shares(scores.rows(), scores.classes);
  for (size_t row = 0; row < scores.rows(); ++row) fit.probabilities(signals, row, shares.row(row));
  return shares;
}

std::vector<float> Confidence::novelties(const Features& features, const Scores& scores) const {
  const std::vector<Exemplars::Nearest> nearest = exemplars_.nearest(features);
  std::vector<float> all;
  for (size_t row = 0; row < nearest.size(); ++row) {
    all.push_back(novelty_of(signs_of(scores.best(row).score, nearest[row]), sign_scales_));
  }
  return all;
}

float Confidence::novelty_limit(double share_kept) const {
  // A new item is as likely to take any rank among the held-out ones. Past the last, the tail is taken to halve with
  // every half unit.
  const auto count = double(held_out_novelties_.size());
  const double rank = std::max(1.0, std::ceil(share_kept * (count + 1) - 1e-9));
  if (rank <= count) return held_out_novelties_[size_t(rank) - 1];
  return held_out_novelties_.back() - float(std::log2(std::max(1 - share_kept, 1e-9) * (count + 1)) / 2);
}

}  // namespace hfm
