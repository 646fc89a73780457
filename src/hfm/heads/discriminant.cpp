#include "hfm/heads/discriminant.h"

#include "hfm/heads/kernel_map.h"
#include "hfm/heads/linear.h"
#include "hfm/heads/scaler.h"

namespace hfm {
namespace {

/// Applies the linear functions to whatever `inputs` makes of the features.
class LinearHead : public Head {
 public:
  LinearHead(Bundle bundle, int classes)
      : Head(std::move(bundle), classes), bias_(finite_values(arrays(), "head/bias", {size_t(classes)})) {
    const std::span<const float> weights = finite_values(arrays(), "head/weights", {bias_.size(), 0});
    weights_ = PackedRows({weights.data(), Element::float32, bias_.size(), weights.size() / bias_.size()});
  }

  size_t units() const override { return bias_.size(); }
  void require_inputs(size_t count) const { arrays().array("head/weights", {bias_.size(), count}); }

 private:
  void score_rows(const Features& rows, Scores& scores) const override {
    const Features values = inputs(rows);
    for_each_tile(Product::dot, rows_of(values), weights_, [&](const Tile& tile) {
      for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
        for (size_t label = tile.columns.begin; label < tile.columns.end; ++label) {
          scores.row(row)[label] = float(tile.row(row)[label - tile.columns.begin] + bias_[label]);
        }
      }
    });
  }

  virtual Features inputs(const Features& features) const { return real_values(features); }

  std::span<const float> bias_;
  PackedRows weights_;
};

float kernel_width(const Bundle& arrays) {
  const float width = finite_values(arrays, "head/width", {1})[0];
  if (width <= 0) refuse("head/width is not positive");
  return width;
}

class KernelHead : public LinearHead {
 public:
  KernelHead(Bundle bundle, const FeatureSpace& space)
      : LinearHead(std::move(bundle), space.classes),
        scaler_(arrays(), space),
        map_(checked_rows(arrays(), "head/centres", scaler_.output_space()), kernel_width(arrays())) {
    require_inputs(map_.size());
  }

  size_t units() const override { return map_.size(); }

 private:
  Features inputs(const Features& features) const override {
    return scaler_.changes_nothing() ? map_(features) : map_(scaler_(features));
  }

  Scaler scaler_;
  KernelMap map_;
};

}  // namespace

FittedArrays fit_ldf(const Context& context, const HeadSettings& settings, const Examples& examples, bool with_trial) {
  const LinearFit fit = fit_linear(context, examples, settings.ridge, with_trial ? examples.shape.cells() : 0);
  return {fit.all.arrays(), with_trial ? fit.trial.arrays() : Bundle()};
}

SharedHead make_ldf_head(Bundle arrays, const FeatureSpace& space) {
  const auto head = std::make_shared<LinearHead>(std::move(arrays), space.classes);
  head->require_inputs(space.shape.cells());
  return head;
}

SharedHead make_kernel_head(Bundle arrays, const FeatureSpace& space) {
  return std::make_shared<KernelHead>(std::move(arrays), space);
}

}  // namespace hfm
