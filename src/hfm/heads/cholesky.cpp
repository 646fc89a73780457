#include "hfm/heads/cholesky.h"

#include <cblas.h>

#include <utility>

#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// The rows of a panel that a thread takes at once.
constexpr size_t kRowsInTask = 768;

/// Calls `work(panel, rows)` with this rank's threads, for runs that cover the panels from `skipped` rows below their
/// top.
template <class Work>
void for_runs_of_rows(const Panels<float>& matrix, const std::vector<size_t>& panels, size_t skipped, Work work) {
  std::vector<std::pair<size_t, Range>> tasks;
  for (const size_t panel : panels) {
    for (size_t top = matrix.columns(panel).begin + skipped; top < matrix.size; top += kRowsInTask) {
      tasks.emplace_back(panel, Range{top, std::min(top + kRowsInTask, matrix.size)});
    }
  }
  parallel_for(tasks.size(), [&](size_t task) { work(tasks[task].first, tasks[task].second); });
}

/// For a panel from which all the earlier ones have been taken.
bool finish_panel(Panels<float>& matrix, size_t panel) {
  float* square = matrix.values[panel].data();
  char upper = 'U';  // LAPACK reads columns.
  auto width = arma::blas_int(matrix.columns(panel).size());
  arma::blas_int status = 0;
  arma::lapack::potrf(&upper, &width, square, &width, &status);
  if (status != 0) return false;
  for_runs_of_rows(matrix, {panel}, size_t(width), [&](size_t, Range rows) {
    cblas_strsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, int(rows.size()), width, 1, square,
                width, matrix.row(panel, rows.begin), width);
  });
  return true;
}

/// `sides` lie one after the other.
void substitute_some(const Panels<float>& factor, float* sides, int count) {
  const int size = int(factor.size);
  for (size_t panel = 0; panel < factor.count(); ++panel) {
    const auto [begin, end] = factor.columns(panel);
    const int width = int(end - begin);
    cblas_strsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, count, width, 1,
                factor.row(panel, begin), width, sides + begin, size);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, size - int(end), width, -1, sides + begin, size,
                factor.row(panel, end), width, 1, sides + end, size);
  }
  for (size_t panel = factor.count(); panel-- > 0;) {
    const auto [begin, end] = factor.columns(panel);
    const int width = int(end - begin);
    if (end < factor.size) {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, count, width, size - int(end), -1, sides + end, size,
                  factor.row(panel, end), width, 1, sides + begin, size);
    }
    cblas_strsm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, count, width, 1,
                factor.row(panel, begin), width, sides + begin, size);
  }
}

}  // namespace

bool factorize(const Group& group, Panels<float>& matrix) {
  for (size_t done = 0; done < matrix.count(); ++done) {
    const int owner = owner_of_panel(group, done);
    if (group.any(owner == group.rank() && !finish_panel(matrix, done))) return false;
    group.broadcast(matrix.values[done].data(), matrix.values[done].size() * sizeof(float), owner);

    std::vector<size_t> later;
    for (size_t panel = done + 1; panel < matrix.count(); ++panel) {
      if (owner_of_panel(group, panel) == group.rank()) later.push_back(panel);
    }
    const int depth = int(matrix.columns(done).size());
    for_runs_of_rows(matrix, later, 0, [&](size_t panel, Range rows) {
      const Range columns = matrix.columns(panel);
      const int width = int(columns.size());
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, int(rows.size()), width, depth, -1,
                  matrix.row(done, rows.begin), depth, matrix.row(done, columns.begin), depth, 1,
                  matrix.row(panel, rows.begin), width);
    });
  }
  return true;
}

void substitute(const Group& group, const Panels<float>& factor, arma::fmat& columns) {
  // Reading the factor costs as much as some tens of columns do, so a few are not worth dividing.
  constexpr size_t kLeastInPart = 32;
  const size_t count = columns.n_cols, column_bytes = factor.size * sizeof(float);
  const bool divided = count > kLeastInPart;
  const int last = group.size() - 1;
  const Range mine = divided ? group.share(count) : Range{0, group.rank() == last ? count : 0};
  const size_t parts = std::min(divide_up(mine.size(), kLeastInPart), size_t(thread_count()));
  parallel_for(parts, [&](size_t part) {
    const Range range = share_of(mine.size(), part, parts);
    substitute_some(factor, columns.colptr(mine.begin + range.begin), int(range.size()));
  });
  if (divided) return group.join_shares(columns.memptr(), count, column_bytes);
  group.broadcast(columns.memptr(), count * column_bytes, last);
}

}  // namespace hfm
