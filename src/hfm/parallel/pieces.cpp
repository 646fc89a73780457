#include "hfm/parallel/pieces.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "hfm/base/digest.h"
#include "hfm/base/version.h"
#include "hfm/parallel/messages.h"

namespace hfm {
namespace {

constexpr size_t kNoPiece = SIZE_MAX;

Piece piece_of(const PieceWork& work, size_t index) {
  return {index, {index * work.piece_size, std::min(work.items, (index + 1) * work.piece_size)}};
}

int team_count(const Group& group, int team_size) { return std::max(1, group.size() / team_size); }
int team_number(const Group& group, int team_size) {
  return group.rank() * team_count(group, team_size) / group.size();
}

/// What a team tells rank 0 when it is free.
struct Outcome {
  size_t index = kNoPiece;
  std::string result;
  Failure failure;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& index& result& failure.status& failure.message;
  }
};

Outcome attempt(const PieceWork& work, size_t index, const Context& team) {
  try {
    team.group.together([&] { team.stop_if_cancelled(); });
    return {index, work.compute(piece_of(work, index), team)};
  } catch (...) {
    return {index, "", Failure::current()};
  }
}

/// The pieces that are not yet dealt out, by family.
class PieceQueue {
 public:
  explicit PieceQueue(const std::vector<size_t>& families) : families_(families) {}

  void add(size_t index) {
    std::deque<size_t>& family = waiting_[family_of(index)];
    if (family.empty()) unbegun_.push_back(family_of(index));
    family.push_back(index);
  }

  /// The next piece for a rank that has just done `last`.
  size_t take(size_t last) {
    auto family = last == kNoPiece ? waiting_.end() : waiting_.find(family_of(last));
    if (family == waiting_.end() && !unbegun_.empty()) {
      family = waiting_.find(unbegun_.front());
      unbegun_.pop_front();
    }
    if (family == waiting_.end()) {
      family = std::ranges::max_element(waiting_, {}, [](const auto& each) { return each.second.size(); });
    }
    if (family == waiting_.end()) return kNoPiece;
    const size_t index = family->second.front();
    family->second.pop_front();
    if (family->second.empty()) waiting_.erase(family);
    return index;
  }

 private:
  size_t family_of(size_t index) const { return families_.empty() ? 0 : families_[index]; }

  const std::vector<size_t>& families_;
  std::map<size_t, std::deque<size_t>> waiting_;
  std::deque<size_t> unbegun_;
};

/// Rank 0's record of the pieces: which are left, and the results of the others.
class PieceTracker {
 public:
  PieceTracker(const Context& context, const PieceWork& work)
      : work_(work), count_(divide_up(work.items, work.piece_size)), results_(saves() ? 0 : count_) {
    size_t items_done = 0;
    for (size_t index = 0; index < count_; ++index) {
      const Piece piece = piece_of(work, index);
      const auto result = saves() ? saved(index) : std::nullopt;
      if (result && (!work.still_good || work.still_good(piece, *result))) {
        items_done += piece.items.size();
      } else {
        pending_.push_back(index);
        queue_.add(index);
      }
    }
    if (items_done > 0) context.note(fmt::format("{}: resuming after {} of {}", work.title, items_done, work.items));
    progress_.emplace(context, work.title, work.items, items_done);
  }

  const std::vector<size_t>& pending() const { return pending_; }

  /// Records an outcome. Returns whether the work goes on.
  bool record(Outcome outcome) {
    const std::scoped_lock lock(guard_);
    try {
      outcome.failure.raise();
      if (outcome.index != kNoPiece) keep(piece_of(work_, outcome.index), std::move(outcome.result));
    } catch (...) {
      // A real error says more than a stop.
      if (!failure_ || failure_.status == Failure::kStopped) failure_ = Failure::current();
    }
    return !failure_;
  }

  /// Records a team's outcome, and returns the next piece for it.
  size_t next_piece(Outcome outcome) {
    const size_t last = outcome.index;
    const bool going = record(std::move(outcome));
    const std::scoped_lock lock(guard_);
    return going ? queue_.take(last) : kNoPiece;
  }

  /// Throws the failure, if there was one, and otherwise hands over the results.
  void close() {
    progress_.reset();
    failure_.raise();
    for (size_t index = 0; work_.collect && index < count_; ++index) {
      auto result = saves() ? saved(index) : std::move(results_[index]);
      if (!result) fail("{}: changed by something else during this run", work_.checkpoint->name());
      work_.collect(piece_of(work_, index), std::move(*result));
    }
  }

 private:
  bool saves() const { return work_.checkpoint != nullptr; }

  /// Ends each saved result, so that one from other work, or torn by a crash, is not used.
  std::string checksum(size_t index, std::string_view result) const {
    return Digest().add(version()).add(work_.key).add(work_.items).add(work_.piece_size).add(index).add(result).hex();
  }

  std::optional<std::string> saved(size_t index) const {
    const std::string bytes = work_.checkpoint->load(index).value_or("");
    std::string result = bytes.substr(0, bytes.size() - std::min(bytes.size(), Digest().hex().size()));
    if (!bytes.ends_with(checksum(index, result))) return std::nullopt;
    return result;
  }

  void keep(const Piece& piece, std::string result) {
    if (saves()) work_.checkpoint->save(piece.index, result + checksum(piece.index, result));
    if (work_.finished) work_.finished(piece, result);
    if (!saves() && work_.collect) results_[piece.index] = std::move(result);
    progress_->advance(piece.items.size());
  }

  const PieceWork& work_;
  size_t count_;
  std::vector<std::optional<std::string>> results_;
  std::vector<size_t> pending_;
  PieceQueue queue_{work_.families};
  Failure failure_;
  std::optional<Progress> progress_;
  std::mutex guard_;
};

/// Answers the other ranks until each has been told that nothing is left.
void serve_queue(const Group& group, PieceTracker& tracker) {
  for (int working = group.size() - 1; working > 0;) {
    const std::optional<int> sender = group.next_sender();
    if (!sender) {
      std::this_thread::sleep_for(std::chrono::microseconds(250));
      continue;
    }
    const size_t next = tracker.next_piece(from_message<Outcome>(group.receive(*sender)));
    group.send(*sender, to_message(next));
    if (next == kNoPiece) --working;
  }
}

/// Each rank asks for a piece when it is free. Rank 0 works too, and answers from a second thread, which is the only
/// one that calls MPI meanwhile.
void run_from_queue(const Context& context, const PieceWork& work, std::optional<PieceTracker>& tracker) {
  const Group& group = context.group;
  const auto next_piece = [&](Outcome outcome) {
    if (group.is_root()) return tracker->next_piece(std::move(outcome));
    group.send(0, to_message(outcome));
    return from_message<size_t>(group.receive(0));
  };
  std::jthread server;
  if (group.is_root() && group.size() > 1) server = std::jthread([&] { serve_queue(group, *tracker); });
  for (size_t index = next_piece({}); index != kNoPiece;) index = next_piece(attempt(work, index, context.alone()));
}

/// Teams need MPI for their own work, so they go in step instead: one piece each in a round.
void run_in_teams(const Context& context, const PieceWork& work, const std::vector<size_t>& pending,
                  std::optional<PieceTracker>& tracker) {
  const Group& group = context.group;
  const int teams = team_count(group, work.team_size);
  const int mine = team_number(group, work.team_size);
  const Context team = context.with_group(team_of(group, work.team_size));
  bool going = true;
  for (size_t first = 0; going && first < pending.size(); first += size_t(teams)) {
    Outcome outcome;
    if (first + size_t(mine) < pending.size()) outcome = attempt(work, pending[first + size_t(mine)], team);
    if (!team.group.is_root()) outcome = {.failure = outcome.failure};
    for (Outcome& each : gather(group, std::move(outcome))) going = tracker->record(std::move(each));
    going = !group.any(!going);
  }
}

}  // namespace

Group team_of(const Group& group, int team_size) { return group.split(team_number(group, team_size)); }

size_t run_pieces(const Context& context, const PieceWork& work) {
  const Group& group = context.group;
  std::optional<PieceTracker> tracker;
  std::vector<size_t> pending;
  group.on_root([&] { pending = tracker.emplace(context, work).pending(); });
  broadcast(group, pending);
  if (work.team_size == 1) {
    run_from_queue(context, work, tracker);
  } else {
    run_in_teams(context, work, pending, tracker);
  }
  group.on_root([&] { tracker->close(); });
  return pending.size();
}

}  // namespace hfm
