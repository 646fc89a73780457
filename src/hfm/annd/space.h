#pragma once

#include <functional>
#include <vector>

#include "hfm/annd/annd_settings.h"
#include "hfm/annd/ranking.h"
#include "hfm/kernels/products.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// How points are scaled and stored, so that the squared distances between the stored rows rank as the settings ask.
/// Whole numbers of a small range become bytes. Large, wide sets of floats stay floats. The rest becomes doubles.
class PointSpace {
 public:
  /// Hands this rank's rows to its argument, block by block. It is called up to twice.
  using Pass = std::function<void(const std::function<void(const Rows&)>&)>;

  /// Whether rows of this type are stored as they are, so that no pass is made.
  static bool takes_as_is(Element element, const AnndSettings& settings);

  /// Collective. The outcome depends on neither the order of the points nor the number of ranks.
  /// Refuses values whose squares do not fit a double.
  PointSpace(const Group& team, const std::string& name, Element element, size_t dimensions,
             const AnndSettings& settings, const Pass& pass);

  Element element() const { return element_; }
  /// `refuse_zero` is called with a row that has no direction for the cosine, and must throw.
  PackedRows pack(const Rows& rows, const std::function<void(size_t)>& refuse_zero) const;
  /// For the distances from one stored row.
  Rounding rounding(const uint8_t* row) const;
  /// A squared distance between stored rows, as the metric counts it.
  double distance(double squared) const;

  struct Column {
    double shift = 0, gain = 1;  ///< A stored value is (value − shift) × gain.
    /// Rounding has moved a stored value by at most an epsilon of `doubt` × its size + `doubt_offset`.
    double doubt = 0, doubt_offset = 0;
  };

 private:
  template <class Stored>
  PackedRows pack_as(const Rows& rows, const std::function<void(size_t)>& refuse_zero) const;

  Element element_;
  size_t dimensions_;
  bool cosine_;
  bool changes_values_ = false;
  std::vector<Column> columns_;
};

}  // namespace hfm
