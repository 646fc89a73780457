#include "hfm/heads/discriminant.h"

#include <algorithm>
#include <limits>

#include "hfm/heads/kernel_map.h"
#include "hfm/heads/linear.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Applies the linear functions to whatever `inputs` makes of the features.
class LinearHead : public Head {
 public:
  LinearHead(Bundle bundle, int classes)
      : Head(std::move(bundle)), bias_(finite_values(arrays(), "head/bias", {size_t(classes)})) {
    const std::span<const float> weights = finite_values(arrays(), "head/weights", {bias_.size(), 0});
    weights_ = PackedRows({weights.data(), Element::float32, bias_.size(), weights.size() / bias_.size()});
  }

  std::vector<Prediction> predict(const Features& features) const override {
    const size_t blocks =
        std::min(features.rows, round_up(divide_up(features.rows, Tile::kMostRows), size_t(thread_count())));
    std::vector<Prediction> answers(features.rows, {0, -std::numeric_limits<float>::infinity()});
    parallel_for(blocks, [&](size_t block) {
      const Range range = share_of(features.rows, block, blocks);
      const Features values = inputs(features.slice(range));
      for_each_tile(Product::dot, rows_of(values), weights_, [&](const Tile& tile) {
        for (size_t row = tile.rows.begin; row < tile.rows.end; ++row) {
          Prediction& best = answers[range.begin + row];
          for (size_t label = tile.columns.begin; label < tile.columns.end; ++label) {
            const auto score = float(tile.row(row)[label - tile.columns.begin] + bias_[label]);
            if (score > best.score) best = {int(label), score};
          }
        }
      });
    });
    return answers;
  }

  size_t units() const override { return bias_.size(); }
  void require_inputs(size_t count) const { arrays().array("head/weights", {bias_.size(), count}); }

 private:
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
        map_(checked_rows(arrays(), "head/centres", space), kernel_width(arrays())) {
    require_inputs(map_.size());
  }

  size_t units() const override { return map_.size(); }

 private:
  Features inputs(const Features& features) const override { return map_(features); }

  KernelMap map_;
};

size_t automatic_centres(const Examples& examples) {
  constexpr size_t kViewsForCentre = 14, kLeast = 500, kLeastForClass = 4;
  const size_t least = std::max(kLeast, kLeastForClass * size_t(examples.classes));
  return std::min(std::max(examples.size() / kViewsForCentre, least), kMostAutomaticCentres);
}

}  // namespace

FittedArrays fit_ldf(const Context& context, const HeadSettings& settings, const Examples& examples, bool with_trial) {
  const LinearFit fit = fit_linear(context, examples, settings.ridge, with_trial ? examples.shape.cells() : 0);
  return {fit.all.arrays(), with_trial ? fit.trial.arrays() : Bundle()};
}

FittedArrays fit_kernel(const Context& context, const HeadSettings& settings, const Examples& examples,
                        bool with_trial) {
  constexpr double kRidge = 1e-3;
  const Examples kept = examples.subset(examples.part(false)), held = examples.subset(examples.part(true));
  const size_t count = settings.units > 0 ? size_t(settings.units) : automatic_centres(examples);
  const auto views_in = [](const Examples& part) {
    return part.size() - size_t(std::ranges::count(part.labels, Examples::kClutter));
  };
  // The centres from held-out views come last, so that the trial can do without them.
  const size_t from_held = count * views_in(held) / views_in(examples);
  Features centres = choose_centres(context, settings.centres, kept, count - from_held);
  const size_t trial_centres = centres.rows;
  centres.append(choose_centres(context, settings.centres, held, from_held));

  const auto width = float(settings.width * mean_squared_distance(context, kept));
  const KernelMap map(rows_of(centres), width);
  const LinearFit fit = fit_linear(context, map(examples), kRidge * settings.ridge, with_trial ? trial_centres : 0);
  const auto arrays = [&](const LinearFunctions& functions, size_t used) {
    Bundle bundle = functions.arrays();
    bundle.arrays["head/centres"] = array_of(centres.slice({0, used}));
    bundle.arrays["head/width"] = Array::of(&width, {1});
    return bundle;
  };
  return {arrays(fit.all, centres.rows), with_trial ? arrays(fit.trial, trial_centres) : Bundle()};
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
