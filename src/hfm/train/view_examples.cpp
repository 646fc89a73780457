#include "hfm/train/view_examples.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <queue>

#include "hfm/heads/arrays.h"
#include "hfm/heads/kernel_ridge.h"
#include "hfm/model/stage.h"
#include "hfm/parallel/threads.h"
#include "hfm/synth/views.h"

namespace hfm {

Grouping ViewPlan::grouping(const Groups& groups, std::span<const size_t> tested) const {
  std::vector<size_t> of_run;
  for (const size_t image : shown) of_run.push_back(groups.of_item[image]);
  return Grouping::of_runs(of_run, tested, copies);
}

ViewPlan balanced_plan(const Recipe& recipe, std::span<const int> labels, bool has_clutter, uint64_t seed) {
  constexpr double kMostEmpty = 8000;
  std::vector<size_t> shown = balanced_choice(labels, size_t(recipe.views.count), seed, "views");
  if (recipe.views.is_plain() && shown.size() >= labels.size()) {
    shown.resize(labels.size());
    std::iota(shown.begin(), shown.end(), 0);
  }
  if (has_clutter && (recipe.head.kind == HeadKind::ldf || recipe.head.kind == HeadKind::kernel)) {
    shown.resize(shown.size() + size_t(std::min(recipe.head.empty * recipe.views.count, kMostEmpty)),
                 ViewMaker::kEmpty);
  }
  return {std::move(shown)};
}

ViewPlan plan_with_copies(const ViewSettings& views, std::span<const size_t> images, std::span<const int> labels,
                          uint64_t seed) {
  ViewPlan plan{{images.begin(), images.end()}, views.copies(), images.size()};
  if (!views.distorts() && views.clutter == ClutterKind::none) return plan;
  std::map<int, std::vector<size_t>> of_label;
  for (size_t place = 0; place < images.size(); ++place) of_label[labels[place]].push_back(images[place]);
  using ViewsAndLabel = std::pair<size_t, int>;
  std::priority_queue<ViewsAndLabel, std::vector<ViewsAndLabel>, std::greater<>> fewest;
  Random random(seed, "views");
  for (auto& [label, members] : of_label) {
    random.shuffle(members);
    fewest.emplace(members.size(), label);
  }
  while (plan.shown.size() < size_t(views.count) / plan.copies) {
    const auto [count, label] = fewest.top();
    fewest.pop();
    plan.shown.push_back(of_label[label][count % of_label[label].size()]);
    fewest.emplace(count + 1, label);
  }
  return plan;
}

int automatic_views(const Recipe& recipe, std::span<const int> labels, size_t classes) {
  // Many views of each of a few images, and two of each of many.
  constexpr size_t kForImage = 120, kLeast = 2000, kUsual = 24000, kForClass = 20;
  const size_t images = labels.size() - size_t(std::ranges::count(labels, -1));
  if (recipe.views.is_plain()) return int(std::min(images, kMostAutomaticViews));
  const size_t wanted = std::max({std::clamp(kForImage * images, kLeast, kUsual), 2 * images, kForClass * classes});
  return int(std::min(wanted, kMostAutomaticViews));
}

int automatic_views_with_copies(const ViewSettings& views, std::span<const int> labels, bool distorted) {
  constexpr size_t kMostOfImage = 60, kUsual = 3000, kLeastOfImage = 3, kRarity = 4;
  std::map<int, size_t> sizes;
  size_t largest = 0;
  for (const int label : labels) largest = std::max(largest, ++sizes[label]);
  const size_t images = labels.size();
  size_t of_rare = 0;
  for (const auto& [label, size] : sizes) of_rare += std::clamp(largest / kRarity, size, kMostOfImage * size) - size;
  size_t runs = images + std::min(of_rare, images / kRarity);
  if (distorted) runs = std::clamp(kUsual / views.copies(), kLeastOfImage * images, kMostOfImage * images);
  // A few more views are not worth the exact fit.
  const size_t exact = most_exact_rows(views.copies()) / views.copies();
  if ((distorted ? 2 : 1) * images <= exact) runs = std::min(runs, exact);
  return int(std::min(runs * views.copies(), kMostAutomaticViews));
}

Examples view_examples(const Model& model, std::span<const Image> images, std::span<const int> labels,
                       const ViewPlan& plan, const Clutter& clutter) {
  Examples examples{model.head_space()};
  for (const size_t image : plan.shown) {
    examples.labels.insert(examples.labels.end(), std::max(plan.copies, size_t{1}),
                           image == ViewMaker::kEmpty ? Examples::kClutter : labels[image]);
  }
  examples.read =
      [images, plan, extractor = model.extractor, layer = model.head_layer(),
       maker = ViewMaker(model.recipe.views, clutter, model.seed, plan.purpose)](std::span<const size_t> items) {
        constexpr size_t kAtOnce = 16;
        Features pixels(extractor->shape(0), Encoding::pixel, items.size());
        parallel_for(divide_up(items.size(), kAtOnce), [&](size_t part) {
          for (size_t row = part * kAtOnce; row < std::min(items.size(), (part + 1) * kAtOnce); ++row) {
            const size_t item = items[row], run = item / std::max(plan.copies, size_t{1}), image = plan.shown[run];
            if (image == ViewMaker::kEmpty) {
              maker.empty(pixels.shape, item, pixels.row(row));
            } else if (plan.copies == 0 && run >= plan.plain) {
              maker.view(images[image], item, pixels.row(row));
            } else {
              maker.copy(images[image], run, item - run * std::max(plan.copies, size_t{1}), run >= plan.plain,
                         pixels.row(row));
            }
          }
        });
        return extractor->forward(std::move(pixels), layer);
      };
  return examples;
}

Examples cached_examples(const Context& context, Examples examples, Store* store, const std::string& key) {
  constexpr size_t kMostBytes = size_t{512} << 20;
  if (examples.size() * examples.row_bytes() > kMostBytes) return examples;
  if (store == nullptr) {
    examples.read = Examples::in_memory(examples.gather(context, examples.all()), {}, 0).read;
    return examples;
  }
  const auto stored = staged(context, store, key, [&] {
    Bundle bundle;
    bundle.arrays["rows"] = array_of(examples.gather(context, examples.all()));
    return bundle;
  });
  examples.read = [stored, encoding = examples.encoding](std::span<const size_t> indices) {
    return rows_from(stored->arrays.at("rows"), encoding, indices);
  };
  return examples;
}

}  // namespace hfm
