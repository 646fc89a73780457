#include "hfm/detect/training_scenes.h"

namespace hfm {
namespace {

constexpr int kScenePatches = 5;  // each way
constexpr size_t kPropsInScene = 14;

}  // namespace

TrainingScenes::TrainingScenes(const Material& material, bool held_out, const ViewSettings& views,
                               std::vector<Clutter> backgrounds, bool decoys, uint64_t seed, std::string purpose)
    : shape_{material.input.shape().planes, kScenePatches * material.input.height,
             kScenePatches * material.input.width},
      views_(views),
      backgrounds_(std::move(backgrounds)),
      decoys_(decoys),
      seed_(seed),
      purpose_(std::move(purpose)),
      noise_(views, {}, seed, purpose_),
      classes_(material.labels.size()) {
  for (const Exemplar& exemplar : material.exemplars) {
    if (exemplar.held_out == held_out) classes_[size_t(exemplar.label)].push_back(&exemplar);
  }
  std::erase_if(classes_, [](const auto& members) { return members.empty(); });
}

Scene TrainingScenes::scene(size_t number) const {
  Random random(seed_, purpose_, number);
  std::vector<Prop> props;
  for (size_t place = 0; place < kPropsInScene; ++place) {
    const std::vector<const Exemplar*>& members = classes_[(number * kPropsInScene + place) % classes_.size()];
    const Exemplar& exemplar = *members[random.below(members.size())];
    props.push_back({&exemplar.image, exemplar.label, 1, exemplar.edge});
  }
  // The last ones often find no room.
  random.shuffle(props);
  if (decoys_ && random.below(2) == 0) props.front().scale = random.uniform(1.5, 2);
  if (decoys_) props.back().scale = random.uniform(0.5, 0.66);
  Scene scene = make_scene(shape_, props, views_, backgrounds_[random.below(backgrounds_.size())], random);
  if (random.below(2) == 0) noise_.add_noise(random, scene.image.pixels);
  return scene;
}

}  // namespace hfm
