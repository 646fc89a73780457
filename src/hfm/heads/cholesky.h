#pragma once

#include <armadillo>
#include <vector>

#include "hfm/base/features.h"
#include "hfm/parallel/group.h"

namespace hfm {

/// The lower triangle of a symmetric matrix, cut into panels of columns. A panel holds its rows one after the other,
/// from the top of its square on the diagonal; what lies above the diagonal in that square means nothing.
template <class Number>
struct Panels {
  static constexpr size_t kWidth = 256;

  size_t size;
  std::vector<Buffer<Number>> values;  ///< A panel is empty until it is allocated.

  explicit Panels(size_t order) : size(order), values(divide_up(order, kWidth)) {}

  size_t count() const { return values.size(); }
  Range columns(size_t panel) const { return {panel * kWidth, std::min(size, (panel + 1) * kWidth)}; }
  /// Leaves the values uninitialised.
  void allocate(size_t panel) { values[panel].resize((size - panel * kWidth) * columns(panel).size()); }
  Number* row(size_t panel, size_t index) { return values[panel].data() + offset(panel, index); }
  const Number* row(size_t panel, size_t index) const { return values[panel].data() + offset(panel, index); }

 private:
  size_t offset(size_t panel, size_t index) const { return (index - panel * kWidth) * columns(panel).size(); }
};

/// Panels are dealt to the ranks in turn.
inline int owner_of_panel(const Group& group, size_t panel) { return int(panel % size_t(group.size())); }

/// Turns a matrix into its Cholesky factor, unless it is not positive definite. Each rank gives the values of its own
/// panels, with room for the others, and gets the whole factor. Collective.
bool factorize(const Group& group, Panels<float>& matrix);

/// Turns right-hand sides, the same on every rank, into the solutions. The ranks divide the columns. Collective.
void substitute(const Group& group, const Panels<float>& factor, arma::fmat& columns);

}  // namespace hfm
