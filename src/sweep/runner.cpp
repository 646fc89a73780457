#include "sweep/runner.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include "base/log.h"
#include "parallel/messages.h"
#include "parallel/pieces.h"

namespace hfm {
namespace {

class CellRunner {
 public:
  CellRunner(const Group& group, const Plan& plan, const RunFolder& folder, Store& store)
      : group_(group), plan_(plan), folder_(folder), store_(store), computed_(plan.cells.size()) {}

  /// With `yielding`, cells that another process has claimed are left, and returned.
  std::vector<size_t> run(const std::vector<size_t>& cells, bool yielding) {
    std::vector<int64_t> left(cells.size());
    const auto ranks = size_t(group_.size());
    if (cells.size() >= ranks) {
      const auto compute = [&](const Piece& piece, const Group& team) {
        left[piece.index] = attempt(cells[piece.index], team, yielding) ? 0 : 1;
        return std::string();
      };
      run_pieces(group_,
                 {.title = "cells", .items = cells.size(), .families = plan_.families(cells), .compute = compute});
    } else if (!cells.empty()) {
      const size_t mine = size_t(group_.rank()) * cells.size() / ranks;
      const Group team = group_.split(int(mine));
      group_.together([&] { left[mine] = attempt(cells[mine], team, yielding) ? 0 : 1; });
    }
    group_.sum(left);
    std::vector<size_t> claimed;
    for (size_t place = 0; place < cells.size(); ++place) {
      if (left[place] > 0) claimed.push_back(cells[place]);
    }
    return claimed;
  }

  /// Cells with the same key count one each. Collective.
  size_t count_computed() {
    group_.sum(computed_);
    std::set<std::string_view> keys;
    for (size_t index = 0; index < computed_.size(); ++index) {
      if (computed_[index] > 0) keys.insert(plan_.cells[index].key);
    }
    return size_t(std::ranges::count_if(plan_.cells, [&](const SweepCell& cell) { return keys.contains(cell.key); }));
  }

 private:
  /// Returns false if it yielded.
  bool attempt(size_t index, const Group& team, bool yielding) {
    const SweepCell& cell = plan_.cells[index];
    std::optional<RunFolder::Claim> claim;
    bool yields = false, saved = false;
    team.on_root([&] {
      yields = !claim.emplace(folder_, cell.key).is_first() && yielding;
      if (yields) return;
      claim->take_over();
      saved = folder_.load(cell.key).has_value();
    });
    if (team.any(yields)) return false;
    if (!team.any(saved)) compute(index, team);
    return true;
  }

  void compute(size_t index, const Group& team) {
    const SweepCell& cell = plan_.cells[index];
    const Stopwatch clock;
    Findings findings;
    try {
      const Quiet quiet;
      findings = plan_.setups[cell.setup].experiment->run({team, cell.seed, cell.fold, store_});
    } catch (const Stopped&) {
      throw;
    } catch (...) {
      const std::string cause = Failure::current().message;
      return team.on_root([&] {
        // Not a note, since this rank may be a quiet one.
        std::fputs(fmt::format("cell failed: {}: {}\n", printable(plan_.name(cell)), printable(cause)).c_str(), stderr);
        folder_.save_failure(cell.key, cause);
      });
    }
    team.on_root([&] { folder_.save(plan_, cell, findings, clock.seconds()); });
    computed_[index] = 1;
  }

  const Group& group_;
  const Plan& plan_;
  const RunFolder& folder_;
  Store& store_;
  std::vector<int64_t> computed_;
};

}  // namespace

size_t compute_cells(const Group& group, const Plan& plan, const std::vector<size_t>& indices, const RunFolder& folder,
                     Store& store) {
  std::vector<size_t> missing;
  group.on_root([&] {
    for (const size_t index : indices) {
      if (folder.load(plan.cells[index].key)) continue;
      folder.forget_failure(plan.cells[index].key);
      missing.push_back(index);
    }
    if (!missing.empty() && missing.size() < indices.size()) {
      note(fmt::format("{} of {} cells are done already", indices.size() - missing.size(), indices.size()));
    }
    missing = plan.work_order(missing, size_t(group.size()));
  });
  broadcast(group, missing);

  // Claimed cells come last. Another run may have finished them by then, and a cell that got its process killed,
  // as for want of memory, cannot keep the others from ever running.
  CellRunner runner(group, plan, folder, store);
  runner.run(runner.run(missing, true), false);
  return runner.count_computed();
}

}  // namespace hfm
