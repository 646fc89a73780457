#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hfm/base/error.h"
#include "hfm/base/features.h"
#include "hfm/parallel/communicator.h"

namespace hfm {

/// Ranks that work together. One process is a group of one, which needs no MPI.
/// Every rank must call the collective methods in the same order. Messages may be of any size.
/// `parallel/messages.h` has the same operations for objects.
class Group {
 public:
  /// This process alone.
  Group() = default;
  explicit Group(std::shared_ptr<const Communicator> communicator);

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool is_root() const { return rank_ == 0; }
  /// This rank's part of `count` items.
  Range share(size_t count) const { return share_of(count, size_t(rank_), size_t(size_)); }

  /// The ranks that give the same `part` form a group, in their present order.
  Group split(int part) const;
  /// The ranks that share this rank's memory.
  Group node() const;

  /// Runs `work` on every rank. If it throws on any, all ranks throw the first rank's error.
  /// Anything that may fail on some ranks alone belongs in here. `work` must not call this group's collectives.
  void together(const std::function<void()>& work) const;
  /// The same, with the work on rank 0 alone. The others sleep meanwhile.
  void on_root(const std::function<void()>& work) const;
  void barrier() const;
  /// Whether `condition` holds on any rank.
  bool any(bool condition) const;

  void broadcast(std::string& bytes, int from = 0) const;
  /// Every rank must give the same size.
  void broadcast(void* data, size_t size, int from) const;
  /// Each rank's bytes, on rank 0; nothing on the others.
  std::vector<std::string> gather(std::string bytes) const;
  /// Replaces `values` on every rank by their sums over the ranks. Sums of integers do not depend on the rank count.
  void sum(std::span<int64_t> values) const;
  void sum(std::span<double> values) const;
  /// The same on the rank `to` alone. The others keep their values.
  void sum_on(int to, std::span<int64_t> values) const;
  void sum_on(int to, std::span<uint32_t> values) const;
  void sum_on(int to, std::span<float> values) const;
  /// Replaces `values` on every rank by the greatest of any rank.
  void maximum(std::span<float> values) const;
  /// Each rank has filled its `share` of `count` rows, and gets all the others.
  void join_shares(void* rows, size_t count, size_t row_bytes) const;

  void send(int to, std::string_view bytes) const;
  std::string receive(int from) const;
  /// Sends to one rank while receiving a known number of bytes from another, as around a ring.
  void exchange(int to, std::span<const uint8_t> out, int from, std::span<uint8_t> in) const;
  /// A rank whose message is waiting to be received, if there is one.
  std::optional<int> next_sender() const;

  /// Whether all ranks arrive here within `seconds`. After a miss the group is unusable.
  bool meet_within(double seconds) const;

 private:
  template <class T>
  void reduce(Communicator::Reduction reduction, std::span<T> values, std::optional<int> to = std::nullopt) const;
  int least(int value) const;

  std::shared_ptr<const Communicator> communicator_;
  int rank_ = 0, size_ = 1;
};

}  // namespace hfm
