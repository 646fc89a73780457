#include "hfm/heads/nearest.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "hfm/heads/arrays.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

class UnitHead : public Head {
 public:
  UnitHead(Bundle bundle, const FeatureSpace& space)
      : Head(std::move(bundle), space.classes),
        stored_(checked_rows(arrays(), "head/units", space)),
        labels_(arrays().array("head/labels", {stored_.count}).values<int32_t>()) {
    if (std::ranges::min(labels_) < 0 || std::ranges::max(labels_) >= space.classes) {
      refuse("head/labels names a class that the model does not have");
    }
  }

  size_t units() const override { return labels_.size(); }

 protected:
  const Rows& stored() const { return stored_; }

  /// Gives each class `score` of the highest `merit(row, unit, product)` among its units.
  template <class Merit, class Score>
  void score_best_units(Product product, const Rows& rows, const PackedRows& packed, Merit merit, Score score,
                        Scores& scores) const {
    constexpr double kNone = -std::numeric_limits<double>::infinity();
    std::vector<double> best(scores.values.size(), kNone);
    std::vector<double> highest(rows.count, kNone);
    std::vector<size_t> winners(rows.count);
    for_each_tile(product, rows, packed, [&](const Tile& tile) {
      for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
        for (size_t unit = tile.columns.begin; unit < tile.columns.end; ++unit) {
          const double value = merit(row, unit, tile.row(row)[unit - tile.columns.begin]);
          double& of_class = best[row * scores.classes + size_t(labels_[unit])];
          of_class = std::max(of_class, value);
          if (value <= highest[row]) continue;
          highest[row] = value;
          winners[row] = size_t(labels_[unit]);
        }
      }
    });
    for (size_t row = 0; row < rows.count; ++row) {
      // The first of the best units answers, even where another class's score rounds to the same float.
      const auto top = float(score(highest[row])), below = std::nextafter(top, -std::numeric_limits<float>::infinity());
      for (size_t label = 0; label < scores.classes; ++label) {
        scores.row(row)[label] =
            label == winners[row] ? top : std::min(float(score(best[row * scores.classes + label])), below);
      }
    }
  }

 private:
  Rows stored_;
  std::span<const int32_t> labels_;
};

class DistanceHead : public UnitHead {
 public:
  DistanceHead(Bundle bundle, const FeatureSpace& space, bool radial)
      : UnitHead(std::move(bundle), space), packed_(stored()), radial_(radial) {}

 private:
  void score_rows(const Features& features, Scores& scores) const override {
    score_best_units(
        Product::squared_distance, rows_of(features), packed_, [](size_t, size_t, double squared) { return -squared; },
        [&](double merit) {
          const double distance = std::sqrt(-merit) * scale_of(features.encoding);
          return radial_ ? std::exp(-distance / (2 * double(features.shape.plane_cells()))) : 1 / (1 + distance);
        },
        scores);
  }

  PackedRows packed_;
  bool radial_;
};

/// Rows made ready for Pearson's correlation. Bytes stay as they are, since their products are exact; floats lose their
/// mean first, since signatures often differ little about a large one.
struct Signatures {
  std::vector<float> centred;
  Rows rows;
  std::vector<double> offset;        ///< The sum over the root of the length: the mean's part in a dot product.
  std::vector<double> inverse_norm;  ///< Of the centred row; 0 for a constant one.

  explicit Signatures(const Rows& given) : rows(given), offset(given.count), inverse_norm(given.count) {
    const auto length = double(rows.length);
    if (rows.element == Element::float32) {
      const auto* values = static_cast<const float*>(given.data);
      centred.assign(values, values + rows.count * rows.length);
      rows.data = centred.data();
    }
    for (size_t row = 0; row < rows.count; ++row) {
      double sum = 0, squares = 0;
      if (rows.element == Element::float32) {
        const std::span<float> values(centred.data() + row * rows.length, rows.length);
        const double mean = std::accumulate(values.begin(), values.end(), 0.0) / length;
        for (float& value : values) {
          value = float(value - mean);
          squares += double(value) * value;
        }
      } else {
        const uint8_t *begin = rows.row(row), *end = begin + rows.length;
        sum = double(std::accumulate(begin, end, uint64_t{0}));
        squares = double(std::inner_product(begin, end, begin, uint64_t{0})) - sum * (sum / length);
      }
      offset[row] = sum / std::sqrt(length);
      inverse_norm[row] = squares > 0 ? 1 / std::sqrt(squares) : 0;
    }
  }
};

class CorrelationHead : public UnitHead {
 public:
  CorrelationHead(Bundle bundle, const FeatureSpace& space)
      : UnitHead(std::move(bundle), space), known_(stored()), packed_(known_.rows) {}

 private:
  void score_rows(const Features& features, Scores& scores) const override {
    const Signatures seen(rows_of(features));
    score_best_units(
        Product::dot, seen.rows, packed_,
        [&](size_t row, size_t unit, double dot) {
          return (dot - seen.offset[row] * known_.offset[unit]) * seen.inverse_norm[row] * known_.inverse_norm[unit];
        },
        [](double correlation) { return correlation == 0 ? 0 : std::clamp(correlation, -1.0, 1.0); }, scores);
  }

  Signatures known_;
  PackedRows packed_;
};

}  // namespace

Bundle Units::arrays() const {
  Bundle bundle;
  bundle.arrays["head/units"] = array_of(features);
  bundle.arrays["head/labels"] = Array::of(labels.data(), {labels.size()});
  return bundle;
}

Units template_units(const Context& context, const Examples& examples, size_t count) {
  const std::vector<size_t> chosen = examples.balanced(count > 0 ? count : examples.size());
  context.group.together([&] {
    require_memory(4.0 * double(chosen.size()) * double(examples.row_bytes()),
                   fmt::format("keeping {} units", chosen.size()), "lower head.units or views.count");
  });
  return {examples.gather(context, chosen), examples.labels_at(chosen)};
}

SharedHead make_nearest_head(Bundle arrays, HeadKind kind, const FeatureSpace& space) {
  if (kind == HeadKind::correlation) return std::make_shared<CorrelationHead>(std::move(arrays), space);
  return std::make_shared<DistanceHead>(std::move(arrays), space, kind == HeadKind::rbf);
}

}  // namespace hfm
