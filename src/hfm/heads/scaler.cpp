#include "hfm/heads/scaler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "hfm/heads/arrays.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Where scaled features are bytes: the level of 0, and the spread of the block whose cells are largest. Features
/// lean to the positive side.
constexpr float kLevelOfZero = 44, kWidestSpread = 12;

/// Sums in a fixed order, which the compiler may still vectorise.
float squared_norm(std::span<const float> values) {
  std::array<float, 16> sums{};
  size_t at = 0;
  for (; at + sums.size() <= values.size(); at += sums.size()) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[at + i] * values[at + i];
  }
  for (; at < values.size(); ++at) sums[0] += values[at] * values[at];
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

std::vector<float> block_lengths(std::vector<double> weights, std::span<const size_t> blocks, bool in_bytes) {
  if (weights.empty()) weights.assign(blocks.size(), 1);
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (weights.size() != blocks.size() || std::ranges::min(weights) < 0 || !(sum > 0 && std::isfinite(sum))) {
    refuse("head.blend needs {} weights, one for each grid of each path, none negative and not all 0", blocks.size());
  }
  double densest = 0;
  for (size_t block = 0; block < blocks.size(); ++block)
    densest = std::max(densest, weights[block] / double(blocks[block]));
  std::vector<float> lengths;
  for (const double weight : weights)
    lengths.push_back(float(in_bytes ? kWidestSpread * std::sqrt(weight / densest) : std::sqrt(weight / sum)));
  return lengths;
}

}  // namespace

Scaler::Scaler(const Bundle& arrays, const FeatureSpace& input) : input_(input) {
  if (!arrays.arrays.contains("head/feature_means") && !arrays.arrays.contains("head/feature_gains")) return;
  means_ = finite_values(arrays, "head/feature_means", {input.shape.cells()});
  gains_ = finite_values(arrays, "head/feature_gains", {input.shape.cells()});
  if (!arrays.arrays.contains("head/block_lengths") && !arrays.arrays.contains("head/blocks")) return;
  lengths_ = finite_values(arrays, "head/block_lengths", {0});
  blocks_ = arrays.array("head/blocks", {lengths_.size()}).values<int32_t>();
  if (std::ranges::min(blocks_) < 1 || std::accumulate(blocks_.begin(), blocks_.end(), size_t{0}) != means_.size()) {
    refuse("head/blocks do not add up to the {} features", means_.size());
  }
}

FeatureSpace Scaler::output_space() const {
  FeatureSpace space = input_;
  if (!changes_nothing())
    space.encoding = blocks_.empty() || input_.encoding == Encoding::real ? Encoding::real : Encoding::activity;
  return space;
}

void Scaler::scale_row(const Features& features, size_t row, std::span<float> values) const {
  features.values(row, values.data());
  for (size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - means_[i]) * gains_[i];
  for (size_t block = 0; block < blocks_.size(); values = values.subspan(size_t(blocks_[block++]))) {
    const std::span<float> part = values.first(size_t(blocks_[block]));
    const float norm = std::sqrt(squared_norm(part)), factor = norm > 1e-20F ? lengths_[block] / norm : 0;
    for (float& value : part) value *= factor;
  }
}

Features Scaler::operator()(const Features& features) const {
  constexpr size_t kAtOnce = 16;
  if (changes_nothing()) return features;
  const size_t cells = features.shape.cells();
  Features scaled(features.shape, output_space().encoding, features.rows);
  parallel_for(divide_up(features.rows, kAtOnce), [&](size_t part) {
    Buffer<float> room(cells);
    for (size_t row = part * kAtOnce; row < std::min(features.rows, (part + 1) * kAtOnce); ++row) {
      const bool real = scaled.encoding == Encoding::real;
      scale_row(features, row, {real ? scaled.real_row(row) : room.data(), cells});
      if (real) continue;
      const float* __restrict values = room.data();
      uint8_t* __restrict out = scaled.row(row);
      for (size_t i = 0; i < cells; ++i) {
        const float level = values[i] + (kLevelOfZero + 0.5F), above = level > 0 ? level : 0;
        out[i] = uint8_t(int(above < 127 ? above : 127));
      }
    }
  });
  return scaled;
}

Examples Scaler::operator()(const Examples& examples) const {
  Examples scaled = examples;
  if (changes_nothing()) return scaled;
  scaled.encoding = output_space().encoding;
  scaled.read = [this, read = examples.read](std::span<const size_t> indices) { return (*this)(read(indices)); };
  return scaled;
}

Bundle fit_scaler(Scaling scaling, std::vector<double> weights, const FeatureSpace& space, const Features& sample) {
  // Activities share one unit, and many hardly ever respond. This much of a block's mean spread is added to each.
  constexpr double kDampingOfBytes = 0.15;
  if (scaling == Scaling::none) return {};
  const size_t cells = space.shape.cells();
  std::vector<double> sums(cells), squares(cells);
  std::vector<float> first(cells), values(cells), means(cells), gains(cells, 1);
  sample.values(0, first.data());
  for (size_t row = 1; row < sample.rows; ++row) {
    sample.values(row, values.data());
    for (size_t i = 0; i < cells; ++i) {
      const double offset = double(values[i]) - first[i];
      sums[i] += offset;
      squares[i] += offset * offset;
    }
  }
  std::vector<double> spreads(cells);
  for (size_t i = 0; i < cells; ++i) {
    const double mean = sums[i] / double(sample.rows);
    means[i] = float(first[i] + mean);
    spreads[i] = std::sqrt(std::max(squares[i] / double(sample.rows) - mean * mean, 0.0));
  }
  const bool in_bytes = space.encoding != Encoding::real;
  const std::vector<size_t> blocks = space.blocks.empty() ? std::vector{cells} : space.blocks;
  for (size_t block = 0, begin = 0; scaling != Scaling::unit && block < blocks.size(); begin += blocks[block++]) {
    const std::span<const double> own(&spreads[begin], blocks[block]);
    const double added =
        in_bytes ? kDampingOfBytes * std::accumulate(own.begin(), own.end(), 0.0) / double(own.size()) : 0;
    for (size_t i = 0; i < own.size(); ++i) gains[begin + i] = own[i] + added > 1e-30 ? float(1 / (own[i] + added)) : 0;
  }
  Bundle arrays;
  arrays.arrays["head/feature_means"] = Array::of(means.data(), {cells});
  arrays.arrays["head/feature_gains"] = Array::of(gains.data(), {cells});
  if (scaling == Scaling::standard) return arrays;
  const std::vector<int32_t> sizes(blocks.begin(), blocks.end());
  arrays.arrays["head/blocks"] = Array::of(sizes.data(), {sizes.size()});
  arrays.arrays["head/block_lengths"] =
      Array::of(block_lengths(std::move(weights), blocks, in_bytes).data(), {sizes.size()});
  return arrays;
}

}  // namespace hfm
