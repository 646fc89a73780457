#include "hfm/learn/normalized_cut.h"

#include <algorithm>
#include <armadillo>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

#include "hfm/base/features.h"
#include "hfm/base/random.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

using Vector = std::vector<float>;

/// With separate running sums, which the compiler may put in one register.
float ordered_dot(const float* a, const float* b, size_t size) {
  std::array<float, 16> sums{};
  size_t i = 0;
  for (; i + sums.size() <= size; i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  return std::inner_product(a + i, a + size, b + i, std::accumulate(sums.begin(), sums.end(), 0.0F));
}

void add_multiple(Vector& sum, float factor, const Vector& term) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
}

struct Graph {
  size_t size;
  Buffer<float> weights;
  std::vector<double> degrees;

  const float* row(size_t index) const { return weights.data() + index * size; }
};

/// The second eigenvector of (D − W)y = λDy. With z = D^½ y it is the leading one of D^−½ W D^−½ once the known first,
/// D^½ 1, is kept out, so a few of Lanczos's steps find it.
Vector second_eigenvector(const Graph& graph) {
  constexpr size_t kMostSteps = 48, kStepsBetweenChecks = 6;
  constexpr double kTolerance = 1e-3;
  const size_t size = graph.size;
  const double volume = std::accumulate(graph.degrees.begin(), graph.degrees.end(), 0.0);
  Vector inverse_root(size), next(size), scaled(size);
  std::vector<Vector> basis(1, Vector(size));
  Random random(0, "lanczos");
  for (size_t i = 0; i < size; ++i) {
    inverse_root[i] = float(1 / std::sqrt(graph.degrees[i]));
    basis[0][i] = float(std::sqrt(graph.degrees[i] / volume));
    next[i] = float(random.uniform(-1, 1));
  }
  const auto orthogonalize_next = [&] {
    for (int pass = 0; pass < 2; ++pass) {
      for (const Vector& known : basis) add_multiple(next, -ordered_dot(next.data(), known.data(), size), known);
    }
    return std::sqrt(ordered_dot(next.data(), next.data(), size));
  };

  const size_t most = std::min(kMostSteps, size - 1);
  arma::mat tridiagonal(most + 1, most + 1, arma::fill::zeros), vectors;
  arma::vec values;
  float length = orthogonalize_next();
  for (size_t step = 0; step < most; ++step) {
    for (size_t i = 0; i < size; ++i) scaled[i] = (next[i] /= length) * inverse_root[i];
    basis.push_back(next);
    for (size_t i = 0; i < size; ++i) next[i] = inverse_root[i] * ordered_dot(graph.row(i), scaled.data(), size);
    tridiagonal(step, step) = ordered_dot(next.data(), basis.back().data(), size);
    tridiagonal(step + 1, step) = tridiagonal(step, step + 1) = length = orthogonalize_next();
    const bool exhausted = step + 1 == most || length < 1e-7;
    if (!exhausted && (step + 1) % kStepsBetweenChecks != 0) continue;
    arma::eig_sym(values, vectors, tridiagonal.submat(0, 0, step, step), "std");
    if (exhausted || std::abs(length * vectors(step, step)) < kTolerance * values(step)) break;
  }
  Vector y(size);
  for (size_t step = 0; step < vectors.n_rows; ++step) {
    add_multiple(y, float(vectors(step, vectors.n_cols - 1)), basis[step + 1]);
  }
  // An eigenvector's sign is arbitrary, and would decide which part comes first.
  const float sign = y[0] > 0 ? -1.0F : 1.0F;
  for (size_t i = 0; i < size; ++i) y[i] *= sign * inverse_root[i];
  return y;
}

/// How many of the points, in this order, go before the cut of least Ncut.
size_t best_threshold(const Graph& graph, const std::vector<size_t>& order) {
  const double volume = std::accumulate(graph.degrees.begin(), graph.degrees.end(), 0.0);
  double cut = 0, inside = 0, least = std::numeric_limits<double>::infinity();
  Vector moved(graph.size);
  size_t best = 1;
  for (size_t count = 1; count < graph.size; ++count) {
    const size_t point = order[count - 1];
    const double towards_first = ordered_dot(graph.row(point), moved.data(), graph.size);
    cut += graph.degrees[point] - graph.row(point)[point] - 2 * towards_first;
    inside += graph.degrees[point];
    moved[point] = 1;
    const double ncut = cut / inside + cut / (volume - inside);
    if (ncut < least) {
      least = ncut;
      best = count;
    }
  }
  return best;
}

}  // namespace

size_t normalized_cut(const float* distances, size_t count, std::span<size_t> members) {
  const size_t size = members.size();
  Graph graph{size, Buffer<float>(size * size), std::vector<double>(size)};
  float farthest = 0;
  float* weight = graph.weights.data();
  for (const size_t from : members) {
    for (const size_t to : members) farthest = std::max(farthest, *weight++ = distances[from * count + to]);
  }
  if (farthest == 0) return 0;
  if (size == 2) return 1;
  const float rate = -2 * std::numbers::ln2_v<float> / farthest;
  for (float& each : graph.weights) each = std::exp(rate * each);
  const Vector ones(size, 1);
  for (size_t i = 0; i < size; ++i) graph.degrees[i] = ordered_dot(graph.row(i), ones.data(), size);

  const Vector y = second_eigenvector(graph);
  std::vector<size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t point) { return y[point]; });
  const size_t first = best_threshold(graph, order);
  for (size_t& point : order) point = members[point];
  std::ranges::copy(order, members.begin());
  return first;
}

}  // namespace hfm
