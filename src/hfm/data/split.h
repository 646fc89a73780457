#pragma once

// Every division of data into parts to train on and parts to test. `classes` holds each item's class, or −1 for an
// unlabelled one. No group is ever divided.

#include <cstdint>
#include <span>
#include <vector>

#include "hfm/base/settings.h"
#include "hfm/data/groups.h"

namespace hfm {

enum class SplitKind { even_odd, random, folds };

/// The settings in `[split]`.
struct SplitSettings {
  SplitKind kind = SplitKind::even_odd;
  double test = 0.5;
  int folds = 5;
  double validation = 0;
  int per_class = 0, train_per_class = 0;
  bool group_copies = true;

  void declare(Settings& settings) {
    settings.choice("kind", kind, {"even-odd", "random", "folds"}, "How each class of a source is divided");
    settings.real("test", test, 0.001, 0.999, "For random: the share that is tested");
    settings.whole("folds", folds, 2, 1000, "For folds: how many");
    settings.real("validation", validation, 0, 0.9, "The share of the training part on which the best cell is picked");
    settings.whole("per_class", per_class, 0, 1000000000, "Use only the first images of each class; 0 uses all");
    settings.whole("train_per_class", train_per_class, 0, 1000000000,
                   "Train on so many images of each class, drawn at random, and test the rest; 0 leaves it to kind");
    settings.flag("group_copies", group_copies, "Keep equal images and near copies in one part");
  }
};

/// Rising indices of items.
struct SplitIndices {
  std::vector<size_t> train, validation, test;
};

/// The first `count` items of each class, rising; all of them if it is 0.
std::vector<size_t> first_of_each_class(std::span<const int> classes, size_t count);

/// Divides each class on its own, and leaves each something to train on. Without `with_test` the test part is empty, as
/// when another source is tested. The caller has applied `per_class` and `group_copies`.
SplitIndices split_items(std::span<const int> classes, const Groups& groups, const SplitSettings& settings,
                         bool with_test, uint64_t seed, int fold);

/// Each item's fold, with each class spread as evenly as its groups allow. A group that holds all of a class cannot be
/// tested, and gets −1.
std::vector<int> assign_folds(std::span<const int> classes, const Groups& groups, int folds, uint64_t seed);

/// Marks about `share` of each class, and a few thousand items in all at most. Each class keeps half or more.
std::vector<bool> choose_held_out(std::span<const int> classes, const Groups& groups, double share, uint64_t seed);

}  // namespace hfm
