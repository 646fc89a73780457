#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/features.h"
#include "parallel/group.h"

namespace hfm {

/// Labelled feature vectors, the same on every rank. They are made on demand, so they need not fit in memory.
struct Examples {
  static constexpr int kClutter = -1;  ///< The label of an example of no class.

  Shape shape;
  Encoding encoding = Encoding::activity;
  int classes = 0;
  std::vector<int> labels;  ///< One for each example.
  /// Makes the rows at these indices, with this rank's threads. It is not collective.
  std::function<Features(std::span<const size_t> indices)> read;

  static Examples in_memory(Features features, std::vector<int> labels, int classes);

  size_t size() const { return labels.size(); }
  size_t row_bytes() const { return shape.cells() * cell_bytes(encoding); }
  std::vector<size_t> all() const;
  /// The indices of each class's examples.
  std::vector<std::vector<size_t>> by_class() const;
  std::vector<int> labels_at(std::span<const size_t> indices) const;
  Examples subset(std::vector<size_t> indices) const;
  /// Each rank makes a share of the rows, and all get the whole. Collective.
  Features gather(const Group& group, std::span<const size_t> indices) const;
};

}  // namespace hfm
