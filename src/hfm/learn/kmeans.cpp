#include "hfm/learn/kmeans.h"

#include <algorithm>
#include <armadillo>
#include <cmath>
#include <limits>

#include "hfm/base/vectors.h"
#include "hfm/kernels/products.h"
#include "hfm/learn/patches.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Whitened patches are kept in seven bits, with this for 0.
constexpr int kZeroLevel = 64;

/// A column for each patch, as the layer's cells normalise it. Flat patches are drawn again.
arma::fmat normalised_patches(const LayerSettings& layer, const Features& input, Shape patch, size_t count,
                              Random& random) {
  arma::fmat patches(patch.cells(), count, arma::fill::none);
  for (size_t index = 0; index < count; ++index) {
    const std::span<float> cells(patches.colptr(index), patch.cells());
    for (int tries = 0; tries < kTriesForPatch; ++tries) {
      cut_random_patch(input, patch, random, cells.data());
      if (std::ranges::adjacent_find(cells, std::not_equal_to()) != cells.end()) break;
    }
    arma::fvec values(cells.data(), cells.size(), false, true);
    values *= float(scale_of(input.encoding));
    if (layer.cell == Cell::pearson) remove_mean(cells);
    if (layer.normalises_patches()) values /= std::sqrt(arma::dot(values, values) + float(layer.floor));
  }
  return patches;
}

/// ZCA, with `damping` times the mean eigenvalue added to each.
arma::fmat whitening_of(const arma::fmat& centred, double damping) {
  arma::vec variances;
  arma::mat axes;
  arma::eig_sym(variances, axes, arma::conv_to<arma::mat>::from(centred * centred.t()) / double(centred.n_cols));
  variances = arma::clamp(variances, 0, arma::datum::inf);
  variances += damping * arma::mean(variances) + 1e-12;
  return arma::conv_to<arma::fmat>::from(axes * arma::diagmat(1 / arma::sqrt(variances)) * axes.t());
}

float root_mean_square(const arma::fmat& values) {
  return std::max(arma::norm(values, "fro") / std::sqrt(float(values.n_elem)), 1e-20F);
}

Buffer<uint8_t> in_seven_bits(const arma::fmat& values) {
  constexpr float kSpread = 12;
  const float factor = kSpread / root_mean_square(values);
  Buffer<uint8_t> bytes(values.n_elem);
  std::ranges::transform(values, bytes.begin(), [factor](float value) {
    return uint8_t(std::clamp(value * factor + (kZeroLevel + 0.5F), 0.0F, 127.0F));
  });
  return bytes;
}

/// Moves each centre, a column of unit length, to the sum of the patches that it wins, weighted by its responses.
void move_centres(const Group& group, const Rows& patches, arma::fmat& centres) {
  const size_t cells = centres.n_rows;
  std::vector<int64_t> sums(centres.n_elem);
  group.together([&] {
    const arma::fmat rounded = arma::round(centres * (INT8_MAX / arma::abs(centres).max()));
    const std::vector<int8_t> weights(rounded.begin(), rounded.end());
    const arma::frowvec offsets = kZeroLevel * arma::sum(rounded);
    const Rows mine = patches.slice(group.share(patches.count));
    std::vector<double> best(mine.count, 0);
    std::vector<size_t> winners(mine.count);
    const PackedRows packed({weights.data(), Element::int8, centres.n_cols, cells});
    for_each_tile(Product::dot, mine, packed, [&](const Tile& tile) {
      for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
        const double* const products = tile.row(row) - tile.columns.begin;
        for (size_t centre = tile.columns.begin; centre < tile.columns.end; ++centre) {
          if (products[centre] - offsets[centre] <= best[row]) continue;
          best[row] = products[centre] - offsets[centre];
          winners[row] = centre;
        }
      }
    });
    for (size_t row = 0; row < mine.count; ++row) {
      const uint8_t* const patch = mine.row(row);
      const auto strength = int64_t(best[row]);
      for (size_t i = 0; i < cells; ++i) sums[winners[row] * cells + i] += strength * (patch[i] - kZeroLevel);
    }
  });
  group.sum(sums);
  for (size_t centre = 0; centre < centres.n_cols; ++centre) {
    std::vector<float> moved(sums.begin() + std::ptrdiff_t(centre * cells),
                             sums.begin() + std::ptrdiff_t((centre + 1) * cells));
    if (to_unit_norm(moved)) std::ranges::copy(moved, centres.colptr(centre));
  }
}

}  // namespace

Profiles kmeans_profiles(const LayerSettings& layer, int number, const LearnSettings& learn, const Features& input,
                         uint64_t seed, const Group& group) {
  constexpr size_t kPatchesForProfile = 40, kPatchesForScale = 1000;
  // The root mean square of the responses. Pooled winners then keep below 1.
  constexpr float kResponse = 0.2F;
  const Shape shape{input.shape.planes, layer.size, layer.size};
  const size_t count = std::max(size_t(learn.patches), kPatchesForProfile * size_t(layer.planes));
  Profiles profiles(layer.planes, shape);
  arma::fmat patches, whitening, centres(shape.cells(), size_t(layer.planes));
  arma::fvec mean;
  Buffer<uint8_t> whitened;
  group.together([&] {
    if (input.rows == 0) refuse("layer {} has nothing to learn from", number);
    require_memory(double(shape.cells()) * (10.0 * double(count) + 40.0 * double(shape.cells())),
                   fmt::format("learning layer {}", number),
                   fmt::format("lower layer{0}.planes or layer{0}.size", number));
    Random random(seed, "k-means", uint64_t(number));
    patches = normalised_patches(layer, input, shape, count, random);
    mean = arma::mean(patches, 1);
    patches.each_col() -= mean;
    whitening = whitening_of(patches, layer.whitening);
    const arma::fmat white = whitening * patches;
    whitened = in_seven_bits(white);
    for (size_t centre = 0; centre < centres.n_cols; ++centre) {
      // A little noise parts the centres that start from equal patches.
      const std::span<float> start(centres.colptr(centre), shape.cells());
      for (size_t i = 0; i < start.size(); ++i) start[i] = white(i, centre) + float(random.uniform(-1e-2, 1e-2));
      to_unit_norm(start);
    }
  });
  // Nodes of different kinds may round LAPACK's results differently.
  group.broadcast(whitened.data(), whitened.size(), 0);
  group.broadcast(centres.memptr(), centres.n_elem * sizeof(float), 0);
  for (int round = 0; round < learn.kmeans_rounds; ++round) {
    move_centres(group, {whitened.data(), Element::uint7, count, shape.cells()}, centres);
  }

  arma::fmat weights(profiles.weights.data(), shape.cells(), centres.n_cols, false, true);
  weights = whitening * centres;
  if (layer.cell == Cell::pearson) weights.each_row() -= arma::mean(weights);
  const float spread = root_mean_square(weights.t() * patches.head_cols(std::min(count, kPatchesForScale)));
  weights *= spread > 1e-6F ? kResponse / spread : 0;
  profiles.bias = arma::conv_to<std::vector<float>>::from(-weights.t() * mean);
  group.broadcast(profiles.weights.data(), profiles.weights.size() * sizeof(float), 0);
  group.broadcast(profiles.bias.data(), profiles.bias.size() * sizeof(float), 0);
  return profiles;
}

}  // namespace hfm
