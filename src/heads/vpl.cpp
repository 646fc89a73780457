#include "heads/vpl.h"

#include <algorithm>
#include <armadillo>
#include <boost/serialization/map.hpp>
#include <numeric>

#include "base/memory.h"
#include "base/random.h"
#include "heads/arrays.h"
#include "parallel/messages.h"
#include "parallel/threads.h"

namespace hfm {
namespace {

struct Clusters {
  arma::fmat means;  ///< A column for each; none is empty.
  std::vector<arma::uvec> members;
};

/// Of the columns of `points`.
Clusters k_means(const arma::fmat& points, size_t count, Random& random) {
  constexpr int kRounds = 20;
  Clusters clusters{points.cols(arma::conv_to<arma::uvec>::from(random.sample(count, points.n_cols))), {}};
  arma::urowvec before;
  for (int round = 0; round < kRounds; ++round) {
    arma::fmat nearness = clusters.means.t() * points;
    nearness.each_col() -= arma::sum(arma::square(clusters.means)).t() / 2;
    const arma::urowvec nearest = arma::index_max(nearness, 0);
    if (round > 0 && arma::all(nearest == before)) break;
    before = nearest;
    clusters.members.clear();
    arma::fmat shares(points.n_cols, 0);
    for (const arma::uword cluster : arma::urowvec(arma::unique(nearest))) {
      clusters.members.emplace_back(arma::find(nearest == cluster));
      shares.insert_cols(shares.n_cols,
                         arma::conv_to<arma::fvec>::from(nearest == cluster) / float(clusters.members.back().n_elem));
    }
    clusters.means = points * shares;
  }
  return clusters;
}

/// The leading directions of centred columns, by subspace iteration. Those beyond their number are 0.
arma::fmat principal_components(const arma::fmat& centred, size_t count, Random& random) {
  constexpr size_t kSpare = 8, kRounds = 8;
  arma::fmat basis(centred.n_rows, std::min<size_t>({count + kSpare, centred.n_rows, centred.n_cols})), unused, turn;
  basis.imbue([&] { return float(random.normal()); });
  for (size_t round = 0; round < kRounds; ++round) {
    arma::qr_econ(basis, unused, arma::fmat(centred * arma::fmat(centred.t() * basis)));
  }
  const arma::fmat projected = basis.t() * centred;
  arma::fvec variances;
  arma::eig_sym(variances, turn, arma::fmat(projected * projected.t()));
  return arma::resize(basis * arma::fliplr(turn), centred.n_rows, count);
}

/// A column for each class: its slopes about the node, then its value there.
arma::fmat local_map(const arma::fmat& offsets, const arma::fmat& targets) {
  constexpr float kRidge = 0.1F;
  arma::fmat scatter = offsets * offsets.t();
  scatter.diag() += kRidge * arma::trace(scatter) / float(scatter.n_rows) + 1e-6F;
  return arma::join_cols(arma::solve(scatter, offsets * targets.t()), arma::mean(targets, 1).t());
}

Bundle vpl_arrays(Features values, const std::vector<int>& labels, int classes, const HeadSettings& settings,
                  uint64_t seed) {
  Random random(seed, "vpl");
  const arma::fmat points(values.real_row(0), values.shape.cells(), values.rows, false, true);
  arma::fmat targets(size_t(classes), points.n_cols, arma::fill::zeros);
  for (size_t i = 0; i < labels.size(); ++i) targets(size_t(labels[i]), i) = 1;
  const Clusters clusters = k_means(points, size_t(settings.clusters), random);
  const size_t count = clusters.members.size(), components = size_t(settings.components), each = size_t(settings.nodes);
  std::vector<float> axes, nodes, maps;
  const auto append = [](std::vector<float>& to, const arma::fmat& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  for (size_t cluster = 0; cluster < count; ++cluster) {
    arma::fmat centred = points.cols(clusters.members[cluster]);
    centred.each_col() -= clusters.means.col(cluster);
    const arma::fmat basis = principal_components(centred, components, random), projected = basis.t() * centred;
    append(axes, basis);
    const Clusters local = k_means(projected, each, random);
    // A cluster with too few examples for its nodes repeats some, so that the arrays stay regular.
    for (size_t place = 0; place < each; ++place) {
      const size_t node = place % local.members.size();
      arma::fmat offsets = projected.cols(local.members[node]);
      offsets.each_col() -= local.means.col(node);
      append(nodes, local.means.col(node));
      append(maps, local_map(offsets, targets.cols(clusters.members[cluster].elem(local.members[node]))));
    }
  }
  Bundle bundle;
  bundle.arrays["head/means"] = Array::of(clusters.means.memptr(), {count, points.n_rows});
  bundle.arrays["head/components"] = Array::of(axes.data(), {count, components, points.n_rows});
  bundle.arrays["head/nodes"] = Array::of(nodes.data(), {count, each, components});
  bundle.arrays["head/maps"] = Array::of(maps.data(), {count, each, size_t(classes), components + 1});
  return bundle;
}

class VplHead : public Head {
 public:
  VplHead(Bundle bundle, const FeatureSpace& space)
      : Head(std::move(bundle)), cells_(space.shape.cells()), classes_(size_t(space.classes)) {
    means_ = finite_values(arrays(), "head/means", {0, cells_});
    clusters_ = means_.size() / cells_;
    const std::span<const float> axes = finite_values(arrays(), "head/components", {clusters_, 0, cells_});
    components_ = axes.size() / means_.size();
    nodes_ = finite_values(arrays(), "head/nodes", {clusters_, 0, components_});
    each_ = nodes_.size() / clusters_ / components_;
    maps_ = finite_values(arrays(), "head/maps", {clusters_, each_, classes_, components_ + 1});
    packed_means_ = PackedRows({means_.data(), Element::float32, clusters_, cells_});
    packed_axes_ = PackedRows({axes.data(), Element::float32, clusters_ * components_, cells_});
  }

  std::vector<Prediction> predict(const Features& features) const override {
    Features values = real_values(features);
    std::vector<float> distances(values.rows * clusters_), projected(values.rows * packed_axes_.count());
    product_matrix(Product::squared_distance, rows_of(values), packed_means_, distances.data());
    std::vector<size_t> nearest(values.rows);
    parallel_for(values.rows, [&](size_t row) {
      const float* own = &distances[row * clusters_];
      nearest[row] = size_t(std::min_element(own, own + clusters_) - own);
      float* cells = values.real_row(row);
      std::transform(cells, cells + cells_, &means_[nearest[row] * cells_], cells, std::minus());
    });
    product_matrix(Product::dot, rows_of(values), packed_axes_, projected.data());
    std::vector<Prediction> answers(values.rows);
    for (size_t row = 0; row < values.rows; ++row) {
      answers[row] = apply_map(nearest[row], &projected[(row * clusters_ + nearest[row]) * components_]);
    }
    return answers;
  }

  size_t units() const override { return clusters_ * each_; }

 private:
  Prediction apply_map(size_t cluster, const float* point) const {
    std::vector<float> offset(components_), closest;
    size_t winner = 0;
    float least = 0;
    for (size_t node = cluster * each_; node < (cluster + 1) * each_; ++node) {
      std::transform(point, point + components_, &nodes_[node * components_], offset.begin(), std::minus());
      const float squared = std::inner_product(offset.begin(), offset.end(), offset.begin(), 0.0F);
      if (!closest.empty() && squared >= least) continue;
      least = squared;
      winner = node;
      closest = offset;
    }
    Prediction best;
    for (size_t label = 0; label < classes_; ++label) {
      const float* map = &maps_[(winner * classes_ + label) * (components_ + 1)];
      const float score = std::inner_product(closest.begin(), closest.end(), map, map[components_]);
      if (label == 0 || score > best.score) best = {int(label), score};
    }
    return best;
  }

  size_t cells_, classes_, clusters_, components_, each_;
  std::span<const float> means_, nodes_, maps_;
  PackedRows packed_means_, packed_axes_;
};

}  // namespace

Bundle fit_vpl(const Group& group, const HeadSettings& settings, const Examples& examples, uint64_t seed) {
  const std::vector<size_t> chosen = examples.balanced(kMostVplExamples);
  group.together([&] {
    const auto cells = double(examples.shape.cells()), classes = double(examples.classes);
    require_memory(double(chosen.size()) * (9 * cells + 4 * classes) +
                       12.0 * settings.clusters * settings.components * (cells + settings.nodes * classes),
                   "the vpl head", "lower views.count, head.clusters or head.components");
  });
  const Features features = examples.gather(group, chosen);
  Bundle bundle;
  group.on_root([&] {
    bundle = vpl_arrays(real_values(features), examples.labels_at(chosen), examples.classes, settings, seed);
  });
  broadcast(group, bundle.arrays);
  return bundle;
}

SharedHead make_vpl_head(Bundle arrays, const FeatureSpace& space) {
  return std::make_shared<VplHead>(std::move(arrays), space);
}

}  // namespace hfm
