#include "hfm/audit/alignment.h"

#include <algorithm>
#include <armadillo>
#include <cmath>

#include "hfm/base/vectors.h"

namespace hfm {
namespace {

/// A rim of this share is left out, so that a crop may move without leaving the picture.
constexpr float kSketchRim = 0.07F;
constexpr int kCoarseSide = 8, kFineSide = 16;

arma::fvec thumbnail_at(const uint8_t* sketch, const Crop& crop, int side) {
  constexpr float kBlur = 0.6F;
  return {CropSampler(crop, side, kBlur)(sketch)};
}

/// Moves the crop by Gauss–Newton steps, and returns the least distance that it met.
double fit_crop(const uint8_t* copy, const uint8_t* original, Crop& crop, int side) {
  constexpr int kMostSteps = 6;
  constexpr float kNudge = 0.004F, kLongestStep = 0.04F, kDamping = 0.01F;
  const arma::fvec target = thumbnail_at(copy, kWholePicture, side);
  arma::fvec seen = thumbnail_at(original, crop, side);
  arma::fmat slopes(seen.size(), crop.size());
  for (size_t i = 0; i < crop.size(); ++i) {
    Crop nudged = crop;
    nudged[i] += kNudge;
    slopes.col(i) = (thumbnail_at(original, nudged, side) - seen) / kNudge;
  }
  arma::fmat inverse;
  double distance = arma::norm(target - seen);
  if (!arma::inv_sympd(inverse, slopes.t() * slopes + kDamping * arma::eye<arma::fmat>(4, 4))) return distance;
  for (int step = 0; step < kMostSteps; ++step) {
    const arma::fvec change = inverse * (slopes.t() * (target - seen));
    const float shortening = kLongestStep / std::max(kLongestStep, arma::abs(change).max());
    Crop moved = crop;
    for (size_t i = 0; i < crop.size(); ++i) moved[i] += change[i] * shortening;
    seen = thumbnail_at(original, moved, side);
    const double before = distance, after = arma::norm(target - seen);
    if (after < before) std::tie(crop, distance) = std::pair(moved, after);
    if (after >= 0.98 * before) break;
  }
  return distance;
}

}  // namespace

CropSampler::CropSampler(const Crop& crop, int side, float blur)
    : columns_(taps_along(crop[0], crop[2], side, blur)), rows_(taps_along(crop[1], crop[3], side, blur)) {}

std::vector<CropSampler::Taps> CropSampler::taps_along(float start, float length, int side, float blur) {
  const float spacing = length * (1 - 2 * kSketchRim) * kSketchSide / float(side);
  const float sigma = std::max(blur * spacing, 0.5F), fall = std::exp(-1 / (sigma * sigma));
  std::vector<Taps> all{size_t(side)};
  for (int place = 0; place < side; ++place) {
    const float middle = std::clamp(
        (start + length * kSketchRim) * kSketchSide + spacing * (float(place) + 0.5F) - 0.5F, 0.F, kSketchSide - 1.F);
    Taps& taps = all[size_t(place)];
    taps.first = std::max(0, int(middle - 3 * sigma));
    taps.count = std::min(kSketchSide, int(middle + 3 * sigma) + 2) - taps.first;
    // The ratio between neighbouring values of a Gaussian falls by a constant factor.
    float weight = 1, sum = 0, ratio = std::exp((middle - float(taps.first) - 0.5F) / (sigma * sigma));
    const auto weights = std::span(taps.weights).first(size_t(taps.count));
    for (float& each : weights) {
      sum += each = weight;
      weight *= ratio;
      ratio *= fall;
    }
    for (float& each : weights) each /= sum;
  }
  return all;
}

std::vector<float> CropSampler::operator()(const uint8_t* sketch) const {
  std::array<float, kSketchBytes> levels;  // NOLINT(*-member-init)
  std::copy_n(sketch, levels.size(), levels.begin());
  std::vector<float> thumbnail;
  thumbnail.reserve(rows_.size() * columns_.size());
  for (const Taps& row : rows_) {
    std::array<float, kSketchSide> line{};
    for (int tap = 0; tap < row.count; ++tap) {
      const float* in = &levels[size_t(row.first + tap) * kSketchSide];
      for (size_t x = 0; x < line.size(); ++x) line[x] += row.weights[size_t(tap)] * in[x];
    }
    for (const Taps& column : columns_) {
      const float* in = &line[size_t(column.first)];
      thumbnail.push_back(std::inner_product(in, in + column.count, column.weights.begin(), 0.F));
    }
  }
  standardise(thumbnail);
  return thumbnail;
}

double aligned_distance(const uint8_t* copy, const uint8_t* original, Crop start) {
  constexpr double kHopeless = 0.25;
  const double coarse = fit_crop(copy, original, start, kCoarseSide);
  return coarse > kHopeless ? coarse : fit_crop(copy, original, start, kFineSide);
}

double unaligned_distance(const uint8_t* one, const uint8_t* other) {
  return arma::norm(thumbnail_at(one, kWholePicture, kFineSide) - thumbnail_at(other, kWholePicture, kFineSide));
}

}  // namespace hfm
