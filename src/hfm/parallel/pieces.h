#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "hfm/base/features.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// A fixed range of items, the same for any number of ranks.
struct Piece {
  size_t index = 0;
  Range items;
};

/// Keeps the results of finished pieces, so that a later run computes only the others.
class Checkpoint {
 public:
  Checkpoint() = default;
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  virtual ~Checkpoint() = default;

  /// For messages.
  virtual std::string name() const = 0;
  virtual std::optional<std::string> load(size_t piece) const = 0;
  virtual void save(size_t piece, std::string_view bytes) = 0;
};

/// Work that is done piece by piece.
struct PieceWork {
  std::string title;      ///< Shown with the progress, such as "extracting images".
  size_t items = 0;       ///< How many there are in all.
  size_t piece_size = 1;  ///< Items in each piece but the last.

  /// How many ranks work on a piece together. At 1, ranks take pieces from a queue as they come free.
  /// Above that, they form teams of about this size (at least this, where there are enough), which take turns.
  int team_size = 1;

  /// Optional: a number for each piece. A rank that takes from the queue stays with one family while it lasts, then
  /// begins a new one, and joins another rank's only at the end. What a family's pieces share is then made once.
  std::vector<size_t> families;

  /// Does one piece, with the team that was given it. What the team's first rank returns is the piece's result.
  std::function<std::string(const Piece&, const Context& team)> compute;

  /// Optional. Rank 0 calls it with each piece's result in order, once all are done.
  std::function<void(const Piece&, std::string result)> collect;

  /// Optional. Results are saved there as they arrive, so they must not be Boost archives.
  std::shared_ptr<Checkpoint> checkpoint;
  /// What the results depend on. Results saved under another key are not used.
  std::string key;
  /// Optional. Rank 0 asks whether the files that a saved piece wrote beside its result are still good.
  std::function<bool(const Piece&, const std::string& result)> still_good;

  /// Optional. Rank 0 calls it as each piece is finished, in any order and perhaps from another thread, but for one
  /// piece at a time. It may throw to end the work.
  std::function<void(const Piece&, const std::string& result)> finished;
};

/// Deals out the pieces, saves and resumes them, shows progress, and stops when cancelled or on the first error, which
/// it throws on every rank. Returns the number of pieces that this call computed.
size_t run_pieces(const Context& context, const PieceWork& work);

/// The team that this rank belongs to when pieces are run with this `team_size`. Collective.
Group team_of(const Group& group, int team_size);

}  // namespace hfm
