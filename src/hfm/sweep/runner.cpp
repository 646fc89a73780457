#include "hfm/sweep/runner.h"

#include <algorithm>
#include <set>

#include "hfm/base/stopwatch.h"
#include "hfm/base/text.h"
#include "hfm/files/saved_work.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/pieces.h"

namespace hfm {
namespace {

class CellRunner {
 public:
  CellRunner(const Context& context, const Plan& plan, const RunFolder& folder, Store& store)
      : context_(context), plan_(plan), folder_(folder), store_(store), computed_(plan.cells.size()) {}

  /// With `yielding`, cells that another process has claimed are left, and returned.
  std::vector<size_t> run(const std::vector<size_t>& cells, bool yielding) {
    std::vector<int64_t> left(cells.size());
    const auto ranks = size_t(context_.group.size());
    if (cells.size() >= ranks) {
      const auto compute = [&](const Piece& piece, const Context& team) {
        left[piece.index] = attempt(cells[piece.index], team, yielding) ? 0 : 1;
        return std::string();
      };
      run_pieces(context_,
                 {.title = "cells", .items = cells.size(), .families = plan_.families(cells), .compute = compute});
    } else if (!cells.empty()) {
      const size_t mine = size_t(context_.group.rank()) * cells.size() / ranks;
      const Context team = context_.with_group(context_.group.split(int(mine)));
      context_.group.together([&] { left[mine] = attempt(cells[mine], team, yielding) ? 0 : 1; });
    }
    context_.group.sum(left);
    std::vector<size_t> claimed;
    for (size_t place = 0; place < cells.size(); ++place) {
      if (left[place] > 0) claimed.push_back(cells[place]);
    }
    return claimed;
  }

  /// Cells with the same key count one each. Collective.
  size_t count_computed() {
    context_.group.sum(computed_);
    std::set<std::string_view> keys;
    for (size_t index = 0; index < computed_.size(); ++index) {
      if (computed_[index] > 0) keys.insert(plan_.cells[index].key);
    }
    return size_t(std::ranges::count_if(plan_.cells, [&](const SweepCell& cell) { return keys.contains(cell.key); }));
  }

 private:
  /// Returns false if it yielded.
  bool attempt(size_t index, const Context& team, bool yielding) {
    const SweepCell& cell = plan_.cells[index];
    std::optional<RunFolder::Claim> claim;
    bool yields = false, saved = false;
    team.group.on_root([&] {
      yields = !claim.emplace(folder_, cell.key).is_first() && yielding;
      if (yields) return;
      claim->take_over();
      saved = folder_.load(cell.key).has_value();
    });
    if (team.group.any(yields)) return false;
    if (!team.group.any(saved)) compute(index, team);
    return true;
  }

  void compute(size_t index, const Context& team) {
    const SweepCell& cell = plan_.cells[index];
    const Stopwatch clock;
    CellResult outcome;
    try {
      outcome = plan_.setups[cell.setup].experiment->run({team.silent(), cell.seed, cell.fold, store_});
    } catch (const Stopped&) {
      throw;
    } catch (...) {
      const std::string cause = Failure::current().message;
      return team.group.on_root([&] {
        context_.warn(fmt::format("cell failed: {}: {}", plan_.name(cell), cause));
        folder_.save_failure(cell.key, cause);
      });
    }
    team.group.on_root([&] { folder_.save(plan_, cell, outcome, clock.seconds()); });
    record_saved_work();
    computed_[index] = 1;
  }

  const Context& context_;
  const Plan& plan_;
  const RunFolder& folder_;
  Store& store_;
  std::vector<int64_t> computed_;
};

}  // namespace

size_t compute_cells(const Context& context, const Plan& plan, const std::vector<size_t>& indices,
                     const RunFolder& folder, Store& store) {
  std::vector<size_t> missing;
  context.group.on_root([&] {
    for (const size_t index : indices) {
      if (folder.load(plan.cells[index].key)) continue;
      folder.forget_failure(plan.cells[index].key);
      missing.push_back(index);
    }
    if (!missing.empty() && missing.size() < indices.size()) {
      context.note(fmt::format("{} of {} cells are done already", indices.size() - missing.size(), indices.size()));
    }
    missing = plan.work_order(missing, size_t(context.group.size()));
  });
  broadcast(context.group, missing);

  // Claimed cells come last. Another run may have finished them by then, and a cell that got its process killed,
  // as for want of memory, cannot keep the others from ever running.
  CellRunner runner(context, plan, folder, store);
  runner.run(runner.run(missing, true), false);
  return runner.count_computed();
}

}  // namespace hfm
