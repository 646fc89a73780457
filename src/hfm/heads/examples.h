#pragma once

#include <functional>
#include <span>
#include <vector>

#include "hfm/arrays/resumable_loop.h"
#include "hfm/base/features.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// What a head reads, and how many classes it tells apart.
struct FeatureSpace {
  Shape shape;
  Encoding encoding = Encoding::activity;
  int classes = 0;
  /// The cells in each part that a scaling brings to a length of its own. Empty if all are one part.
  std::vector<size_t> blocks;

  size_t row_bytes() const { return shape.cells() * cell_bytes(encoding); }
};

/// Labelled feature vectors, the same on every rank. They are made on demand, so they need not fit in memory.
struct Examples : FeatureSpace {
  static constexpr int kClutter = -1;  ///< The label of an example of no class.

  std::vector<int> labels;     ///< One for each example.
  std::vector<bool> held_out;  ///< Empty, or for each example whether a trial fit leaves it out.
  /// Makes the rows at these indices, with this rank's threads. It is not collective, and any thread may call it.
  std::function<Features(std::span<const size_t> indices)> read;
  /// Optional: where long passes over the examples save their progress, and a digest of all that the fit depends on.
  Store* store = nullptr;
  std::string key;

  static Examples in_memory(Features features, std::vector<int> labels, int classes);

  size_t size() const { return labels.size(); }
  std::vector<size_t> all() const;
  /// The examples that are held out, or the others.
  std::vector<size_t> part(bool held) const;
  /// The indices of each class's examples.
  std::vector<std::vector<size_t>> by_class() const;
  /// The first `most` examples, with the classes taking turns, and no clutter.
  std::vector<size_t> balanced(size_t most) const;
  std::vector<int> labels_at(std::span<const size_t> indices) const;
  /// None of it is held out.
  Examples subset(std::vector<size_t> indices) const;
  /// A loop, still without its steps, that is named by its purpose and by the rows that this rank reads in it.
  ResumableLoop loop_over(std::string_view purpose, const Group& group, std::span<const size_t> indices) const;
  /// Each rank makes a share of the rows, and all get the whole. Collective.
  Features gather(const Context& context, std::span<const size_t> indices) const;
};

/// Each value several times in a row.
template <class Values>
auto repeated(const Values& values, size_t times) {
  std::vector<typename Values::value_type> all;
  for (const auto& value : values) all.insert(all.end(), times, value);
  return all;
}

/// Which examples belong together, for kernel ridge and its leave-group-out.
struct Grouping {
  /// Each run of this many examples shows one view, mirrored or turned. They share the weight of one.
  size_t copies = 1;
  std::vector<size_t> of_example;  ///< Those of one group are left out together. A run lies in one group.
  std::vector<size_t> tested;      ///< The examples whose held-out scores are wanted.

  /// Where each cell is a Gaussian around an example: those examples. A cell is left out with its example's group.
  std::vector<size_t> centres;

  /// From the group of each run, and the runs whose first example is tested.
  static Grouping of_runs(std::span<const size_t> groups, std::span<const size_t> tested_runs, size_t copies);

  struct Tested {
    size_t member;  ///< Among the group's rows.
    size_t place;   ///< In `tested`.
  };
  struct Members {
    std::vector<size_t> rows, cells;
    std::vector<Tested> tested;
  };
  /// The groups that hold a tested example.
  std::vector<Members> tested_groups() const;
};

}  // namespace hfm
