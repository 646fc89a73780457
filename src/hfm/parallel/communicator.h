#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace hfm {

/// How several ranks exchange bytes. `Group` says what each operation means, and `mpi/` has the implementation.
class Communicator {
 public:
  enum class Number { int64, uint32, float32, float64 };
  enum class Reduction { sum, minimum, maximum };

  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual std::shared_ptr<const Communicator> split(int part) const = 0;
  virtual std::shared_ptr<const Communicator> node() const = 0;

  virtual void broadcast(void* data, size_t size, int from) const = 0;
  /// In place: on the rank `to`, or without one on all.
  virtual void reduce(Reduction reduction, Number type, std::span<std::byte> values, std::optional<int> to) const = 0;
  virtual void send(int to, std::string_view bytes) const = 0;
  virtual std::string receive(int from) const = 0;
  virtual void exchange(int to, std::span<const uint8_t> out, int from, std::span<uint8_t> in) const = 0;
  virtual std::optional<int> next_sender() const = 0;
  virtual bool meet_within(double seconds) const = 0;
};

}  // namespace hfm
