#include "hfm/heads/vpl.h"

#include <algorithm>
#include <armadillo>
#include <numeric>

#include "hfm/base/random.h"
#include "hfm/heads/arrays.h"
#include "hfm/parallel/distribute.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

struct Clusters {
  arma::fmat means;  ///< A column for each; none is empty.
  std::vector<arma::uvec> members;
};

/// The nearest of the means to each column of `points`. Collective.
arma::uvec nearest_means(const Context& context, const arma::fmat& points, const arma::fmat& means) {
  const PackedRows packed({means.memptr(), Element::float32, means.n_cols, means.n_rows});
  const Range mine = context.group.share(points.n_cols);
  arma::fmat distances(means.n_cols, points.n_cols, arma::fill::none);
  product_matrix(Product::squared_distance,
                 Rows{points.memptr(), Element::float32, points.n_cols, points.n_rows}.slice(mine), packed,
                 distances.memptr() + mine.begin * means.n_cols);
  context.group.join_shares(distances.memptr(), points.n_cols, means.n_cols * sizeof(float));
  return arma::index_min(distances, 0).t();
}

/// Ranks and threads divide the cells. Collective.
arma::fmat means_of(const Context& context, const arma::fmat& points, const std::vector<arma::uvec>& members) {
  constexpr size_t kStrip = 512;
  const Range mine = context.group.share(points.n_rows);
  const size_t strips = divide_up(mine.size(), kStrip);
  arma::fmat turned(members.size(), points.n_rows, arma::fill::none);
  parallel_for(strips * members.size(), [&](size_t task) {
    const size_t cluster = task / strips, first = mine.begin + task % strips * kStrip;
    std::vector<float> sums(std::min(kStrip, mine.end - first));
    for (const arma::uword point : members[cluster]) {
      std::transform(sums.begin(), sums.end(), points.colptr(point) + first, sums.begin(), std::plus());
    }
    for (size_t i = 0; i < sums.size(); ++i) turned.at(cluster, first + i) = sums[i] / float(members[cluster].n_elem);
  });
  context.group.join_shares(turned.memptr(), turned.n_cols, turned.n_rows * sizeof(float));
  return turned.t();
}

/// Of the columns of `points`. Collective.
Clusters k_means(const Context& context, const arma::fmat& points, size_t count, Random& random) {
  constexpr int kRounds = 20;
  Clusters clusters{points.cols(arma::conv_to<arma::uvec>::from(random.sample(count, points.n_cols))), {}};
  arma::uvec before;
  for (int round = 0; round < kRounds; ++round) {
    const arma::uvec nearest = nearest_means(context, points, clusters.means);
    if (round > 0 && arma::all(nearest == before)) break;
    before = nearest;
    clusters.members.clear();
    for (const arma::uword cluster : arma::uvec(arma::unique(nearest))) {
      clusters.members.emplace_back(arma::find(nearest == cluster));
    }
    clusters.means = means_of(context, points, clusters.members);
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

/// What the head keeps of one cluster.
struct Eigenspace {
  std::vector<float> axes, nodes, maps;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& axes& nodes& maps;
  }
};

template <class Values>
void append_to(std::vector<float>& to, const Values& more) {
  to.insert(to.end(), more.begin(), more.end());
}

Eigenspace eigenspace_of(const arma::fmat& centred, const arma::fmat& targets, const HeadSettings& settings,
                         Random random) {
  Eigenspace space;
  const arma::fmat basis = principal_components(centred, size_t(settings.components), random);
  const arma::fmat projected = basis.t() * centred;
  append_to(space.axes, basis);
  const Clusters local = k_means(Context(), projected, size_t(settings.nodes), random);
  // A cluster with too few examples for its nodes repeats some, so that the arrays stay regular.
  for (size_t place = 0; place < size_t(settings.nodes); ++place) {
    const size_t node = place % local.members.size();
    arma::fmat offsets = projected.cols(local.members[node]);
    offsets.each_col() -= local.means.col(node);
    append_to(space.nodes, arma::fvec(local.means.col(node)));
    append_to(space.maps, local_map(offsets, targets.cols(local.members[node])));
  }
  return space;
}

/// Collective.
Bundle vpl_arrays(const Context& context, Features values, const std::vector<int>& labels, int classes,
                  const HeadSettings& settings, uint64_t seed) {
  Random random(seed, "vpl");
  const arma::fmat points(values.real_row(0), values.shape.cells(), values.rows, false, true);
  const Clusters clusters = k_means(context, points, size_t(settings.clusters), random);
  const size_t count = clusters.members.size(), components = size_t(settings.components), each = size_t(settings.nodes);
  const std::vector<Eigenspace> spaces = distribute(context.group, count, [&](size_t cluster) {
    const arma::uvec& members = clusters.members[cluster];
    arma::fmat centred = points.cols(members), targets(size_t(classes), members.n_elem, arma::fill::zeros);
    centred.each_col() -= clusters.means.col(cluster);
    for (size_t i = 0; i < members.n_elem; ++i) targets(size_t(labels[members[i]]), i) = 1;
    Eigenspace space;
    space = eigenspace_of(centred, targets, settings, Random(seed, "vpl cluster", cluster));
    return space;
  });
  std::vector<float> axes, nodes, maps;
  for (const Eigenspace& space : spaces) {
    append_to(axes, space.axes);
    append_to(nodes, space.nodes);
    append_to(maps, space.maps);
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
      : Head(std::move(bundle), space.classes), cells_(space.shape.cells()), classes_(size_t(space.classes)) {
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

  size_t units() const override { return clusters_ * each_; }

 private:
  void score_rows(const Features& features, Scores& scores) const override {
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
    for (size_t row = 0; row < values.rows; ++row) {
      apply_map(nearest[row], &projected[(row * clusters_ + nearest[row]) * components_], scores.row(row));
    }
  }

  void apply_map(size_t cluster, const float* point, std::span<float> scores) const {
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
    for (size_t label = 0; label < classes_; ++label) {
      const float* map = &maps_[(winner * classes_ + label) * (components_ + 1)];
      scores[label] = std::inner_product(closest.begin(), closest.end(), map, map[components_]);
    }
  }

  size_t cells_, classes_, clusters_, components_, each_;
  std::span<const float> means_, nodes_, maps_;
  PackedRows packed_means_, packed_axes_;
};

}  // namespace

Bundle fit_vpl(const Context& context, const HeadSettings& settings, const Examples& examples, uint64_t seed) {
  const std::vector<size_t> chosen = examples.balanced(kMostVplExamples);
  context.group.together([&] {
    const auto cells = double(examples.shape.cells()), classes = double(examples.classes);
    require_memory(double(chosen.size()) * (9 * cells + 4 * classes) +
                       12.0 * settings.clusters * settings.components * (cells + settings.nodes * classes),
                   "the vpl head", "lower views.count, head.clusters or head.components");
  });
  Features values = real_values(examples.gather(context, chosen));
  return vpl_arrays(context, std::move(values), examples.labels_at(chosen), examples.classes, settings, seed);
}

SharedHead make_vpl_head(Bundle arrays, const FeatureSpace& space) {
  return std::make_shared<VplHead>(std::move(arrays), space);
}

}  // namespace hfm
