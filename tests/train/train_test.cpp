#include "hfm/train/train.h"

#include <map>
#include <nlohmann/json.hpp>

#include "hfm/outputs/model_file.h"
#include "hfm/synth/paperclips.h"
#include "hfm/tasks/classify.h"
#include "hfm/tasks/train.h"
#include "hfm/train/train_images.h"
#include "hfm/train/train_network.h"
#include "support/testing.h"

namespace hfm {
namespace {

Recipe small_recipe(const std::vector<std::string>& changes = {}) {
  std::vector<Assignment> assignments;
  for (const char* each : {"input.width=32", "input.height=32", "layer2.planes=16", "learn.patches=300",
                           "learn.rounds=10", "learn.images=20", "views.count=240", "views.shift=1"}) {
    assignments.push_back(parse_assignment(each));
  }
  for (const std::string& each : changes) assignments.push_back(parse_assignment(each));
  return make_recipe("default", assignments);
}

struct CountingStore : Store {
  std::map<std::string, std::shared_ptr<const Bundle>> entries;
  int kept = 0;

  std::shared_ptr<const Bundle> find(const std::string& key) override {
    return entries.contains(key) ? entries[key] : nullptr;
  }
  void share(const std::string& key, std::shared_ptr<const Bundle> value) override {
    entries[key] = std::move(value);
    ++kept;
  }
};

TEST(TrainRanks, AStoreSharesStagesAndChangesNothing) {
  const Context world = world_context();
  const SharedSource source = paperclips(3, 8, 32, 1, "train");
  CountingStore store;
  const auto fingerprint = [&](const std::vector<std::string>& changes, Store* through) {
    return train(world, source, {.recipe = small_recipe(changes), .store = through}).model.fingerprint();
  };
  const auto computed = [&](const std::vector<std::string>& changes) {
    store.kept = 0;
    EXPECT_EQ(fingerprint(changes, &store), fingerprint(changes, nullptr));
    return store.kept;
  };
  EXPECT_EQ(computed({"head.kind=tvtu"}), 4);  // The images, two layers and the features.
  EXPECT_EQ(computed({"head.kind=cvtu"}), 0);
  EXPECT_EQ(computed({"head.kind=tvtu", "views.count=200"}), 1);
  EXPECT_EQ(computed({"head.kind=tvtu", "layer2.sigma=1"}), 1);
  EXPECT_EQ(computed({"head.kind=tvtu", "layer1.gamma=0.5"}), 2);
  if (world.group.rank() == world.group.size() - 1) store.entries.clear();
  EXPECT_EQ(computed({"head.kind=tvtu"}), world.group.rank() == world.group.size() - 1 ? 4 : 0);
}

TEST(TrainRanks, ASavedModelGivesTheSameAnswers) {
  const ScratchFolder folder;
  const Context world = world_context();
  const SharedSource source = paperclips(3, 8, 32, 1, "train");
  const Model trained = train_to_file(world, source, {.recipe = small_recipe()}, {folder / "m.hfm"}).model;
  const Model loaded = read_model(world, folder / "m.hfm");
  EXPECT_EQ(loaded.fingerprint(), trained.fingerprint());
  CountingStore store;
  const ClassifyResult first = classify(world, *source, trained, {.reject = true});
  const ClassifyResult second = classify(world, *source, loaded, {.reject = true, .store = &store});
  if (!world.group.is_root()) return;
  EXPECT_EQ(first.measures(), second.measures());
  EXPECT_GT(first.confusion.accuracy(), 0.9);
  EXPECT_EQ(first.first[5].second.score, second.first[5].second.score);
}

TEST(Train, TheEstimateDoesNotChangeTheHead) {
  const SharedSource source = paperclips(3, 8, 32, 1, "train");
  Model with = train(Context(), source, {.recipe = small_recipe()}).model;
  ASSERT_TRUE(with.confidence);
  with.confidence.reset();
  EXPECT_EQ(with.fingerprint(),
            train(Context(), source, {.recipe = small_recipe(), .estimate = false}).model.fingerprint());
}

TEST(Train, ThetaFollowsTheContrastOfTheImages) {
  const auto theta_at = [](uint8_t brightness) {
    Image square({1, 32, 32});
    for (size_t y = 8; y < 24; ++y) std::fill_n(square.pixels.data() + y * 32 + 8, 16, brightness);
    Recipe recipe = small_recipe({"network.layers=1"});
    learn_network(Context(), *memory_source("square", {square}, {}), std::vector{0}, recipe, {}, 1);
    return recipe.layers[0].theta;
  };
  EXPECT_NEAR(theta_at(240) / theta_at(60), 4, 0.01);
}

}  // namespace
}  // namespace hfm
