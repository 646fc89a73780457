#include "hfm/data/near_copies.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "hfm/base/vectors.h"
#include "hfm/kernels/products.h"

namespace hfm {
namespace {

constexpr int kThumbnailSide = 16;
/// The length of a thumbnail as a vector. Distances below are given as shares of it.
constexpr float kThumbnailNorm = 384;

// Distances are counted in bins, of which four make a doubling.
constexpr size_t kBinsOfDoubling = 4;
/// Up to 0.24, a correlation of 0.97.
constexpr size_t kNearBins = 14;
/// Up to 0.04. Only so close a likeness makes copies of a large set, or of all the images. Others are a kind of object.
constexpr size_t kTightBins = 4, kLargeSet = 100;
/// Up to 0.08, for a set that holds most of its class. Otherwise a class with one odd image would have only that one to
/// hold out, and its estimate would be far too low.
constexpr size_t kMajorityBins = 8;
constexpr size_t kDistanceBins = kNearBins + kBinsOfDoubling;
/// The squared distances at which the bins begin and end. Rounding to bytes alone gives about 40.
constexpr double kFirstBin = 64, kLastBinEnd = kFirstBin * (1 << (kDistanceBins / 2));

using DistanceCounts = std::array<uint32_t, kDistanceBins>;

/// The exponent and the first bit of the mantissa count half doublings of a square.
size_t distance_bin(double squared) {
  const auto leading_bits = [](double value) { return size_t(std::bit_cast<uint64_t>(value) >> 51); };
  return leading_bits(std::max(squared, kFirstBin)) - leading_bits(kFirstBin);
}

Rows thumbnail_rows(std::span<const Thumbnail> thumbnails) {
  return {thumbnails.data(), Element::uint8, thumbnails.size(), sizeof(Thumbnail)};
}

/// Calls `visit(row, column, bin)` for the pairs that fall in a bin. One row's calls come from one thread.
template <class Visit>
void for_each_near_pair(const Rows& rows, const PackedRows& columns, Coverage coverage, const Visit& visit) {
  const auto handle = [&](const Tile& tile) {
    for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      const double* squares = tile.row(row);
      for (size_t place = 0; place < tile.columns.size(); ++place) {
        if (squares[place] < kLastBinEnd) visit(row, tile.columns.begin + place, distance_bin(squares[place]));
      }
    }
  };
  for_each_tile(Product::squared_distance, rows, columns, handle, coverage);
}

/// How many of an image's bins hold its copies: the most that empty bins follow for a doubling, or 0.
size_t bins_of_copies(const DistanceCounts& counts, size_t images, size_t near_bins, size_t majority_bins) {
  size_t bins = 0, members = 1;
  for (size_t bin = 0; bin < near_bins; ++bin) {
    members += counts[bin];
    if (bin >= kTightBins && (members == images || members > kLargeSet)) break;
    if (bin >= majority_bins && 2 * members > images) break;
    const auto beyond = std::span(counts).subspan(bin + 1, kBinsOfDoubling);
    if (counts[bin] > 0 && std::ranges::max(beyond) == 0) bins = bin + 1;
  }
  return bins;
}

}  // namespace

std::optional<Thumbnail> thumbnail_of(const Image& image) {
  const Image small = resized(image, kThumbnailSide, kThumbnailSide);
  std::array<float, sizeof(Thumbnail)> gray{};
  for (int plane = 0; plane < small.shape.planes; ++plane) {
    for (size_t pixel = 0; pixel < gray.size(); ++pixel) gray[pixel] += float(small.plane(plane)[pixel]);
  }
  remove_mean(gray);
  if (!to_unit_norm(gray)) return std::nullopt;
  Thumbnail thumbnail;
  std::ranges::transform(gray, thumbnail.begin(),
                         [](float value) { return uint8_t(std::clamp(128.5F + kThumbnailNorm * value, 0.F, 255.F)); });
  return thumbnail;
}

std::vector<std::pair<size_t, size_t>> near_copies(std::span<const Thumbnail> thumbnails) {
  if (thumbnails.size() < 2) return {};
  const PackedRows packed(thumbnail_rows(thumbnails));
  std::vector<DistanceCounts> counts(thumbnails.size());
  for_each_near_pair(thumbnail_rows(thumbnails), packed, Coverage::lower, [&](size_t row, size_t column, size_t bin) {
    if (column >= row) return;
    for (const size_t image : {row, column}) ++std::atomic_ref(counts[image][bin]);
  });

  struct Centre {
    size_t image, bins;
  };
  std::vector<Centre> centres;
  std::vector<Thumbnail> centre_thumbnails;
  for (size_t image = 0; image < thumbnails.size(); ++image) {
    if (const size_t bins = bins_of_copies(counts[image], thumbnails.size(), kNearBins, kMajorityBins); bins > 0) {
      centres.push_back({image, bins});
      centre_thumbnails.push_back(thumbnails[image]);
    }
  }
  if (centres.empty()) return {};

  // Each image is paired with the first centre of the widest set that holds it, which holds the narrower ones too.
  std::vector<Centre> widest(thumbnails.size());
  const PackedRows packed_centres(thumbnail_rows(centre_thumbnails));
  for_each_near_pair(thumbnail_rows(thumbnails), packed_centres, Coverage::all,
                     [&](size_t image, size_t centre, size_t bin) {
                       const size_t bins = centres[centre].bins;
                       if (bin < bins && bins > widest[image].bins) widest[image] = centres[centre];
                     });
  std::vector<std::pair<size_t, size_t>> pairs;
  for (size_t image = 0; image < widest.size(); ++image) {
    if (widest[image].bins > 0 && widest[image].image != image) pairs.emplace_back(widest[image].image, image);
  }
  return pairs;
}

size_t copies_among(std::span<const double> distances, double reach) {
  const auto bin_of = [](double distance) { return distance_bin(std::pow(distance * kThumbnailNorm, 2)); };
  DistanceCounts counts{};
  for (const double distance : distances) {
    if (bin_of(distance) < counts.size()) ++counts[bin_of(distance)];
  }
  const size_t bins = bins_of_copies(counts, distances.size() + 1, std::min(bin_of(reach), kNearBins), kNearBins);
  return size_t(std::ranges::count_if(distances, [&](double distance) { return bin_of(distance) < bins; }));
}

}  // namespace hfm
