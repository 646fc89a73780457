#pragma once

#include <cstddef>
#include <span>

namespace hfm {

/// Splits some points in two by a normalised cut. `distances` is the matrix of all `count` points, and `members` are
/// the ones to split. It reorders them and returns the size of the first part: 0 if they all coincide. Its sums are
/// made in a fixed order, so the parts depend on neither ranks nor threads.
size_t normalized_cut(const float* distances, size_t count, std::span<size_t> members);

}  // namespace hfm
