#pragma once

#include <functional>
#include <iterator>

#include "hfm/base/random.h"
#include "hfm/image/image.h"
#include "hfm/parallel/context.h"
#include "hfm/parallel/messages.h"
#include "hfm/synth/box.h"

namespace hfm {

/// The bits of a way to mirror a scene.
enum Flip : unsigned { kFlipAcross = 1, kFlipDown = 2, kTranspose = 4 };

struct TrainingScene {
  static constexpr int kNeverHeldOut = -1;

  Image image;
  std::vector<Detection> objects;
  std::vector<IgnoredBox> ignored;
  int fold = kNeverHeldOut;

  /// Changes every box, whether ignored or not.
  void map_boxes(const std::function<Box(const Box&)>& change);
  void resize(double zoom_x, double zoom_y);
  void flip(unsigned flips);
};

/// One pass over views of the training scenes.
struct ViewRound {
  int number = 0;  ///< Later rounds give other views. Round 0 distorts no real scene.
  size_t count = 0;
  unsigned flips = 0;  ///< Views take every combination of these.
};

/// What a detector learns from and is tested on. Each scene depends on the seed and its number alone.
class TrainingScenes {
 public:
  /// Takes a scene's number, and the scene. It is called from several threads at once, in any order.
  using Visitor = std::function<void(size_t number, TrainingScene scene)>;

  TrainingScenes() = default;
  TrainingScenes(const TrainingScenes&) = delete;
  TrainingScenes& operator=(const TrainingScenes&) = delete;
  virtual ~TrainingScenes() = default;

  /// How many parts are held out in turn; 0 if there is too little to spare any.
  virtual int folds() const = 0;
  /// Real scenes and the boxes of each class, or 0 and nothing for scenes that are made on demand.
  virtual size_t real_scenes() const { return 0; }
  virtual std::vector<size_t> class_sizes() const { return {}; }

  /// Some of a round's views, at the working size.
  virtual void views(const ViewRound& round, Range numbers, const Visitor& visit) const = 0;

  /// Scenes as a user would search them: those that a fold holds out, or with no folds those that were learned.
  virtual size_t test_count() const = 0;
  virtual void tests(Range numbers, const Visitor& visit) const = 0;
};

/// What `work` makes of each of `count` scenes, which the ranks divide. `read` visits a range of them. Collective;
/// every rank gets all the results.
template <class Result, class Read, class Work>
std::vector<Result> map_scenes(const Context& context, const std::string& title, size_t count, Read read, Work work) {
  const size_t turn = size_t(context.group.size()) * std::max<size_t>(128, count / 16);
  Progress progress(context, title, count);
  std::vector<Result> all;
  for (size_t begin = 0; begin < count; begin += turn) {
    const Range share = context.group.share(std::min(turn, count - begin));
    const Range numbers{begin + share.begin, begin + share.end};
    std::vector<Result> mine(numbers.size());
    context.group.together([&] {
      context.stop_if_cancelled();
      read(numbers,
           [&](size_t number, TrainingScene scene) { mine[number - numbers.begin] = work(number, std::move(scene)); });
    });
    for (std::vector<Result>& some : all_gather(context.group, std::move(mine))) {
      std::ranges::move(some, std::back_inserter(all));
    }
    progress.advance(std::min(turn, count - begin));
  }
  return all;
}

/// The same for the views of a round.
template <class Result, class Work>
std::vector<Result> map_views(const Context& context, const std::string& title, const TrainingScenes& scenes,
                              const ViewRound& round, Work work) {
  const auto read = [&](Range numbers, const TrainingScenes::Visitor& visit) { scenes.views(round, numbers, visit); };
  return map_scenes<Result>(context, title, round.count, read, work);
}

/// One of some objects. Those of large classes are drawn less often, if `class_sizes` are known.
const Detection& draw_balanced(std::span<const Detection> objects, std::span<const size_t> class_sizes, Random& random);

/// The `turn`-th of the combinations of the bits in `flips`, over and over.
unsigned flip_of_turn(unsigned flips, size_t turn);

}  // namespace hfm
