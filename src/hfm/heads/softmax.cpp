#include "hfm/heads/softmax.h"

#include <algorithm>
#include <armadillo>
#include <cmath>

#include "hfm/kernels/exponentials.h"

namespace hfm {
namespace {

/// The chance of seeing a label whose class has this probability.
double label_likelihood(double probability, double noise, size_t classes) {
  return std::max(probability * (1 - noise) + (1 - probability) * noise / double(classes - 1), 1e-30);
}

/// The penalised log-likelihood of some rows' labels.
class LabelLikelihood {
 public:
  struct Value {
    double log = 0;
    arma::vec gradient;
    arma::mat curvature;
    std::vector<double> own;  ///< The probability of each row's label.
  };

  LabelLikelihood(std::span<const Scores> signals, std::span<const int> labels, double penalty)
      : signals_(signals), labels_(labels), penalties_(signals.size()), spreads_(signals.size(), arma::fill::zeros) {
    constexpr size_t kMostScores = 2'000'000;
    for (size_t row = 0; row < labels.size(); ++row) {
      if (labels[row] >= 0) rows_.push_back(row);
    }
    const size_t all = rows_.size(), kept = std::min(all, std::max(kMostScores / classes(), size_t{1000}));
    for (size_t place = 0; place < kept; ++place) rows_[place] = rows_[place * all / kept];
    rows_.resize(kept);
    for (size_t signal = 0; signal < signals.size(); ++signal) {
      for (const size_t row : rows_) {
        spreads_[signal] += arma::var(arma::fvec(signals[signal].row(row).data(), classes()), 1) / double(kept);
      }
    }
    spreads_ = arma::sqrt(spreads_ + 1e-40);
    penalties_ = penalty * arma::square(spreads_);
  }

  size_t classes() const { return signals_[0].classes; }
  /// Of each signal within a row, which is its unit.
  const arma::vec& spreads() const { return spreads_; }

  Value operator()(const SoftmaxFit& fit) const {
    constexpr float kNegligible = 1e-6F;
    const size_t count = signals_.size();
    const arma::vec weights(fit.weights);
    Value value{-arma::dot(penalties_ % weights, weights) / 2, -penalties_ % weights, arma::diagmat(penalties_)};
    std::vector<float> shares(classes());
    arma::vec gap(count), mean(count);
    arma::mat moments(count, count);
    for (const size_t row : rows_) {
      fit.probabilities(signals_, row, shares);
      mean.zeros();
      moments.zeros();
      const auto label = size_t(labels_[row]);
      for (size_t other = 0; other < shares.size(); ++other) {
        if (shares[other] < kNegligible) continue;
        for (size_t i = 0; i < count; ++i) {
          gap[i] = signals_[i].row(row)[label] - signals_[i].row(row)[other];
          mean[i] += shares[other] * gap[i];
          for (size_t j = 0; j <= i; ++j) moments.at(j, i) += shares[other] * gap[i] * gap[j];
        }
      }
      const double own = value.own.emplace_back(std::max(double(shares[label]), 1e-30));
      const double likelihood = label_likelihood(own, fit.noise, classes());
      const double trust = own * (1 - fit.noise - fit.noise / double(classes() - 1)) / likelihood;
      value.log += std::log(likelihood);
      for (size_t i = 0; i < count; ++i) {
        value.gradient[i] += trust * mean[i];
        for (size_t j = 0; j <= i; ++j) value.curvature.at(j, i) += trust * (moments.at(j, i) - mean[i] * mean[j]);
      }
    }
    value.curvature = arma::symmatu(value.curvature);
    return value;
  }

 private:
  std::span<const Scores> signals_;
  std::span<const int> labels_;
  std::vector<size_t> rows_;
  arma::vec penalties_, spreads_;
};

/// By expectation and maximisation. A prior of a few right labels, and a fraction of a wrong one, keeps it off its
/// ends.
void fit_noise(SoftmaxFit& fit, std::span<const double> own, size_t classes) {
  constexpr double kPriorWrong = 0.05, kPriorLabels = 20, kMostNoise = 0.4;
  for (int round = 0; round < 30; ++round) {
    double wrong = kPriorWrong;
    for (const double probability : own) wrong += fit.chance_wrong(probability, classes);
    fit.noise = std::min(wrong / (double(own.size()) + kPriorLabels), kMostNoise);
  }
}

/// Newton's step among the weights that are not held at 0.
arma::vec newton_step(const LabelLikelihood::Value& value, const arma::vec& weights, const arma::vec& units) {
  const arma::uvec free = arma::find(weights > 0 || value.gradient > 0);
  arma::vec step(weights.size(), arma::fill::zeros);
  if (free.empty()) return step;
  const arma::mat curvature = value.curvature / (units * units.t());
  const arma::vec gradient = value.gradient / units;
  step(free) = arma::pinv(curvature(free, free)) * gradient(free);
  return step / units;
}

}  // namespace

void softmax(std::span<float> values) {
  constexpr double kFarthest = 80;
  const double highest = std::ranges::max(values);
  thread_local std::vector<double> gaps;
  gaps.resize(values.size());
  std::ranges::transform(values, gaps.begin(), [=](double value) { return std::min(highest - value, kFarthest); });
  exponentials(gaps, -1, values.data());
  const auto gain = float(1 / std::accumulate(values.begin(), values.end(), 0.0));
  for (float& value : values) value *= gain;
}

void SoftmaxFit::probabilities(std::span<const Scores> signals, size_t row, std::span<float> out) const {
  std::ranges::fill(out, 0);
  for (size_t signal = 0; signal < signals.size(); ++signal) {
    const auto weight = float(weights[signal]);
    std::ranges::transform(out, signals[signal].row(row), out.begin(),
                           [weight](float sum, float value) { return sum + weight * value; });
  }
  softmax(out);
}

double SoftmaxFit::chance_wrong(double probability, size_t classes) const {
  return std::max(1 - probability, 0.0) * noise / double(classes - 1) / label_likelihood(probability, noise, classes);
}

SoftmaxFit fit_softmax(std::span<const Scores> signals, std::span<const int> labels, const SoftmaxOptions& options) {
  constexpr int kMostRounds = 40, kMostHalvings = 8;
  constexpr double kLeastGain = 0.005, kFirstNoise = 0.02;
  const LabelLikelihood likelihood(signals, labels, options.penalty);
  const auto as_list = [](const arma::vec& weights) { return arma::conv_to<std::vector<double>>::from(weights); };
  SoftmaxFit fit{as_list(0.5 / double(signals.size()) / likelihood.spreads()),
                 options.fits_noise ? kFirstNoise : options.noise};
  LabelLikelihood::Value value = likelihood(fit);
  for (int round = 0; round < kMostRounds; ++round) {
    const double before = value.log;
    const arma::vec weights(fit.weights);
    arma::vec step = newton_step(value, weights, likelihood.spreads());
    // The noise waits until the weights are roughly right, or it would explain everything.
    if (options.fits_noise && round > 1) fit_noise(fit, value.own, likelihood.classes());
    for (int halving = 0; halving < kMostHalvings; ++halving, step /= 2) {
      const SoftmaxFit tried{as_list(arma::clamp(weights + step, 0, HUGE_VAL)), fit.noise};
      LabelLikelihood::Value there = likelihood(tried);
      if (!(there.log > before)) continue;
      fit = tried;
      value = std::move(there);
      break;
    }
    if (round > 1 && value.log < before + kLeastGain) break;
  }
  return fit;
}

}  // namespace hfm
