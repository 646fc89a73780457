#include "hfm/parallel/group.h"

#include <algorithm>
#include <utility>

namespace hfm {

Group::Group(std::shared_ptr<const Communicator> communicator)
    : communicator_(std::move(communicator)), rank_(communicator_->rank()), size_(communicator_->size()) {}

Group Group::split(int part) const { return size_ == 1 ? Group() : Group(communicator_->split(part)); }

Group Group::node() const { return size_ == 1 ? Group() : Group(communicator_->node()); }

template <class T>
void Group::reduce(Communicator::Reduction reduction, std::span<T> values, std::optional<int> to) const {
  using enum Communicator::Number;
  constexpr auto kType = std::is_same_v<T, double>     ? float64
                         : std::is_same_v<T, float>    ? float32
                         : std::is_same_v<T, uint32_t> ? uint32
                                                       : int64;
  if (size_ > 1) communicator_->reduce(reduction, kType, std::as_writable_bytes(values), to);
}

int Group::least(int value) const {
  int64_t least = value;
  reduce(Communicator::Reduction::minimum, std::span(&least, 1));
  return int(least);
}

void Group::together(const std::function<void()>& work) const {
  if (size_ == 1) return work();
  Failure failure;
  try {
    work();
  } catch (...) {
    failure = Failure::current();
  }
  const int first = least(failure ? rank_ : size_);
  if (first == size_) return;
  broadcast(&failure.status, sizeof failure.status, first);
  broadcast(failure.message, first);
  failure.raise();
}

void Group::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

void Group::barrier() const { any(false); }

bool Group::any(bool condition) const { return least(condition ? 0 : 1) == 0; }

void Group::broadcast(void* data, size_t size, int from) const {
  if (size_ > 1) communicator_->broadcast(data, size, from);
}

void Group::broadcast(std::string& bytes, int from) const {
  uint64_t size = bytes.size();
  broadcast(&size, sizeof size, from);
  bytes.resize(size);
  broadcast(bytes.data(), size, from);
}

std::vector<std::string> Group::gather(std::string bytes) const {
  std::vector<std::string> all;
  if (is_root()) {
    all.push_back(std::move(bytes));
    for (int from = 1; from < size_; ++from) all.push_back(receive(from));
  } else {
    send(0, bytes);
  }
  return all;
}

void Group::join_shares(void* rows, size_t count, size_t row_bytes) const {
  for (int from = 0; from < size_; ++from) {
    const Range theirs = share_of(count, size_t(from), size_t(size_));
    if (theirs.size() > 0)
      broadcast(static_cast<char*>(rows) + theirs.begin * row_bytes, theirs.size() * row_bytes, from);
  }
}

void Group::sum(std::span<int64_t> values) const { reduce(Communicator::Reduction::sum, values); }
void Group::sum(std::span<double> values) const { reduce(Communicator::Reduction::sum, values); }

void Group::sum_on(int to, std::span<int64_t> values) const { reduce(Communicator::Reduction::sum, values, to); }
void Group::sum_on(int to, std::span<uint32_t> values) const { reduce(Communicator::Reduction::sum, values, to); }
void Group::sum_on(int to, std::span<float> values) const { reduce(Communicator::Reduction::sum, values, to); }

void Group::maximum(std::span<float> values) const { reduce(Communicator::Reduction::maximum, values); }

void Group::send(int to, std::string_view bytes) const { communicator_->send(to, bytes); }

std::string Group::receive(int from) const { return communicator_->receive(from); }

void Group::exchange(int to, std::span<const uint8_t> out, int from, std::span<uint8_t> in) const {
  if (size_ > 1) return communicator_->exchange(to, out, from, in);
  std::ranges::copy(out, in.begin());
}

std::optional<int> Group::next_sender() const { return size_ == 1 ? std::nullopt : communicator_->next_sender(); }

bool Group::meet_within(double seconds) const { return size_ == 1 || communicator_->meet_within(seconds); }

}  // namespace hfm
