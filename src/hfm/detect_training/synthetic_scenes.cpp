#include "hfm/detect_training/synthetic_scenes.h"

#include <algorithm>
#include <cmath>

#include "hfm/detect/descriptor.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr int kScenePatches = 5;  // each way
constexpr size_t kPropsInScene = 14, kTestScenes = 60;

}  // namespace

SyntheticScenes::SyntheticScenes(const ExemplarSet& set, const ViewSettings& views, std::vector<Clutter> backgrounds,
                                 uint64_t seed)
    : shape_{set.input.shape().planes, kScenePatches * set.input.height, kScenePatches * set.input.width},
      views_(views),
      backgrounds_(std::move(backgrounds)),
      seed_(seed),
      noise_(views, {}, seed, "synthetic scene"),
      kept_(set.labels.size()),
      held_(set.labels.size()),
      held_share_(double(set.held_out()) / double(set.exemplars.size())) {
  for (const Exemplar& exemplar : set.exemplars) {
    (exemplar.held_out ? held_ : kept_)[size_t(exemplar.label)].push_back(&exemplar);
  }
  for (Members* classes : {&kept_, &held_})
    std::erase_if(*classes, [](const auto& members) { return members.empty(); });
}

TrainingScene SyntheticScenes::scene(bool held_out, size_t number, bool wrong_sizes, Random random) const {
  const Members& classes = held_out ? held_ : kept_;
  std::vector<Prop> props;
  for (size_t place = 0; place < kPropsInScene; ++place) {
    const std::vector<const Exemplar*>& members = classes[(number * kPropsInScene + place) % classes.size()];
    const Exemplar& exemplar = *members[random.below(members.size())];
    props.push_back({&exemplar.image, exemplar.label, 1, exemplar.edge});
  }
  // The last ones often find no room.
  random.shuffle(props);
  const auto resize = [&](Prop& prop, double least, double most) {
    prop = {prop.image, Examples::kClutter, random.uniform(least, most), prop.edge};
  };
  if (wrong_sizes && random.below(2) == 0) resize(props.front(), 1.6, 2.2);
  if (wrong_sizes) resize(props.back(), 0.45, 0.62);
  Scene made = make_scene(shape_, props, views_, backgrounds_[random.below(backgrounds_.size())], random);
  if (random.below(2) == 0) noise_.add_noise(random, made.image.pixels);
  std::erase_if(made.objects, [](const Detection& object) { return object.label == Examples::kClutter; });
  return {std::move(made.image), std::move(made.objects), {}, held_out ? 0 : TrainingScene::kNeverHeldOut};
}

void SyntheticScenes::views(const ViewRound& round, Range numbers, const Visitor& visit) const {
  const auto held = size_t(std::ceil(held_share_ * double(round.count)));
  parallel_for(numbers.size(), [&](size_t index) {
    const size_t number = numbers.begin + index, item = size_t(round.number) * round.count + number;
    TrainingScene view = scene(number < held, item, true, Random(seed_, "training scene", item));
    view.flip(flip_of_turn(round.flips, number));
    visit(number, std::move(view));
  });
}

size_t SyntheticScenes::test_count() const { return kTestScenes; }

void SyntheticScenes::tests(Range numbers, const Visitor& visit) const {
  parallel_for(numbers.size(), [&](size_t index) {
    const size_t number = numbers.begin + index;
    visit(number, scene(folds() > 0, number, false, Random(seed_, "test scene", number)));
  });
}

std::vector<Clutter> mixed_backgrounds(const Clutter& clutter, Shape patch, uint64_t seed) {
  if (clutter.is_plain()) return {clutter};
  std::vector<Image> plain;
  for (const int shade : {0, 0, 64, 128, 192, 255}) {
    std::ranges::fill(plain.emplace_back(Shape{patch.planes, 1, 8 * patch.width}).pixels, uint8_t(shade));
  }
  std::vector<Clutter> all(16, clutter);
  all.emplace_back(std::move(plain));
  all.push_back(Clutter::synthetic(patch, seed));
  return all;
}

}  // namespace hfm
