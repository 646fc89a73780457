#include "hfm/model/predict.h"
#include "hfm/synth/paperclips.h"
#include "hfm/train/train.h"
#include "support/testing.h"

namespace hfm {
namespace {

TEST(Cancelling, AtAnyMomentThrowsAndLeavesTheNextCallSound) {
  const SharedSource source = paperclips(2, 6, 32, 1, "train");
  const Recipe recipe = make_recipe("quick", {{"input.width", "32"},
                                              {"input.height", "32"},
                                              {"views.count", "60"},
                                              {"layer2.planes", "16"},
                                              {"learn.images", "12"},
                                              {"learn.patches", "300"},
                                              {"learn.rounds", "3"}});
  const auto fingerprint_after = [&](size_t checks) {
    const Context context{.threads = 2, .cancelled = [&checks] { return checks == 0 || --checks == 0; }};
    const Model model = train(context, source, {.recipe = recipe}).model;
    predict(context, *source, model);
    return model.fingerprint();
  };
  const std::string expected = fingerprint_after(SIZE_MAX);
  size_t checks = 1;
  for (;; checks += 1 + checks / 30) {
    try {
      EXPECT_EQ(fingerprint_after(checks), expected);
      break;
    } catch (const Stopped&) {
      continue;
    }
  }
  EXPECT_GT(checks, 10U);
}

}  // namespace
}  // namespace hfm
