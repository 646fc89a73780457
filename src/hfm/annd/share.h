#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "hfm/annd/points.h"
#include "hfm/annd/space.h"

namespace hfm {

/// A set of points divided among the ranks of a team. Unlabelled points and unreadable images are left out; the others
/// are numbered from 0 by their *place*. Each rank holds one run of places, in blocks.
class PointShare {
 public:
  /// Collective. `labelled` has the indices of the points to read.
  PointShare(const Context& team, const Points& points, const std::vector<size_t>& labelled,
             const AnndSettings& settings);

  const PointSpace& space() const { return *space_; }
  /// The index in the `Points` of each place, for all ranks.
  const std::vector<size_t>& indices() const { return indices_; }
  const std::vector<Unreadable>& unreadable() const { return unreadable_; }
  bool holds(size_t place) const { return place >= starts_[rank_].front() && place < starts_[rank_].back(); }
  /// Copies out the stored row of a place that this rank holds.
  void unpack(size_t place, uint8_t* out) const;

  /// Shows `visit` every block of every rank, with the place of its first row. In step s, each rank sends its blocks to
  /// the rank s ahead of it, so only one foreign block is held at a time. Collective; it stops when cancelled.
  void circulate(const std::function<void(const PackedRows&, size_t first_place)>& visit) const;

 private:
  Context team_;
  size_t rank_, dimensions_;
  std::optional<PointSpace> space_;
  std::vector<PackedRows> blocks_;
  std::vector<std::vector<size_t>> starts_;  ///< For each rank, the first place of each block, and then the end.
  std::vector<size_t> indices_;
  std::vector<Unreadable> unreadable_;
};

}  // namespace hfm
