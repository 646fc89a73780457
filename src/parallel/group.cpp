#include "parallel/group.h"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <ctime>
#include <limits>
#include <thread>

#include "base/log.h"

namespace hfm {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 30;  // MPI counts are ints.
// A longer message moves only while its ranks are inside MPI, so they do not sleep over it.
constexpr size_t kShortBytes = 64 << 10;
constexpr int kSizeTag = 1, kBodyTag = 2;

std::atomic<uint64_t> sent_so_far = 0;
std::atomic<double> seconds_in_mpi = 0;

double processor_seconds(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return double(now.tv_sec) + 1e-9 * double(now.tv_nsec);
}

/// While it lives, this thread's processor time is not counted as work.
class InMpi {
 public:
  InMpi() = default;
  InMpi(const InMpi&) = delete;
  InMpi& operator=(const InMpi&) = delete;
  ~InMpi() { seconds_in_mpi += processor_seconds(CLOCK_THREAD_CPUTIME_ID) - start_; }

 private:
  double start_ = processor_seconds(CLOCK_THREAD_CPUTIME_ID);
};

/// The length of the chunk that begins at `offset`: 0 past the end.
int chunk_at(size_t offset, size_t size) { return int(std::min(kChunkBytes, size - std::min(offset, size))); }

/// MPI's own waits spin, which takes a core from the rank that is awaited. This sleeps once the wait is long.
bool wait_for(MPI_Request& request, double limit = std::numeric_limits<double>::infinity()) {
  const InMpi waiting;
  const Stopwatch clock;
  for (int done = 0; clock.seconds() < limit;) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return true;
    if (clock.seconds() > 2e-4) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

/// Starts an operation, and waits for it.
void complete(const std::function<void(MPI_Request*)>& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  {
    const InMpi starting;
    start(&request);
  }
  wait_for(request);
}

}  // namespace

struct Group::Communicator {
  MPI_Comm handle = MPI_COMM_NULL;

  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() {
    int finished = 0;
    MPI_Finalized(&finished);
    if (finished == 0 && handle != MPI_COMM_WORLD) MPI_Comm_free(&handle);
  }

  int least(int value) const {
    complete([&](MPI_Request* request) { MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MIN, handle, request); });
    return value;
  }
};

Group::Group(std::shared_ptr<Communicator> communicator) : communicator_(std::move(communicator)) {
  MPI_Comm_rank(communicator_->handle, &rank_);
  MPI_Comm_size(communicator_->handle, &size_);
}

Group Group::world() {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0) return {};
  auto all = std::make_shared<Communicator>();
  all->handle = MPI_COMM_WORLD;
  return Group(all);
}

Group Group::split(int part) const {
  if (size_ == 1) return {};
  const InMpi waiting;
  auto made = std::make_shared<Communicator>();
  MPI_Comm_split(communicator_->handle, part, rank_, &made->handle);
  return Group(made);
}

Group Group::node() const {
  if (size_ == 1) return {};
  const InMpi waiting;
  auto made = std::make_shared<Communicator>();
  MPI_Comm_split_type(communicator_->handle, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &made->handle);
  return Group(made);
}

void Group::together(const std::function<void()>& work) const {
  if (size_ == 1) return work();
  Failure failure;
  try {
    work();
  } catch (...) {
    failure = Failure::current();
  }
  const int first = communicator_->least(failure ? rank_ : size_);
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

bool Group::any(bool condition) const { return size_ == 1 ? condition : communicator_->least(condition ? 0 : 1) == 0; }

void Group::broadcast(void* data, size_t size, int from) const {
  if (size_ == 1) return;
  if (rank_ == from) sent_so_far += size;
  if (size <= kShortBytes) {
    return complete(
        [&](MPI_Request* request) { MPI_Ibcast(data, int(size), MPI_BYTE, from, communicator_->handle, request); });
  }
  barrier();
  const InMpi waiting;
  for (size_t at = 0; at < size; at += kChunkBytes) {
    MPI_Bcast(static_cast<char*>(data) + at, chunk_at(at, size), MPI_BYTE, from, communicator_->handle);
  }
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

template <class T>
void Group::sum_of(std::span<T> values, std::optional<int> to) const {
  if (size_ == 1) return;
  MPI_Datatype type = std::is_same_v<T, double>     ? MPI_DOUBLE
                      : std::is_same_v<T, float>    ? MPI_FLOAT
                      : std::is_same_v<T, uint32_t> ? MPI_UINT32_T
                                                    : MPI_INT64_T;
  if (to != rank_) sent_so_far += values.size_bytes();
  for (size_t at = 0; at < values.size_bytes(); at += kChunkBytes) {
    T* const chunk = values.data() + at / sizeof(T);
    const int count = chunk_at(at, values.size_bytes()) / int(sizeof(T));
    complete([&](MPI_Request* request) {
      if (!to) {
        MPI_Iallreduce(MPI_IN_PLACE, chunk, count, type, MPI_SUM, communicator_->handle, request);
      } else if (*to == rank_) {
        MPI_Ireduce(MPI_IN_PLACE, chunk, count, type, MPI_SUM, *to, communicator_->handle, request);
      } else {
        MPI_Ireduce(chunk, nullptr, count, type, MPI_SUM, *to, communicator_->handle, request);
      }
    });
  }
}

void Group::sum(std::span<int64_t> values) const { sum_of(values); }
void Group::sum(std::span<double> values) const { sum_of(values); }

void Group::sum_on(int to, std::span<int64_t> values) const { sum_of(values, to); }
void Group::sum_on(int to, std::span<uint32_t> values) const { sum_of(values, to); }
void Group::sum_on(int to, std::span<float> values) const { sum_of(values, to); }

void Group::maximum(std::span<float> values) const {
  if (size_ == 1) return;
  sent_so_far += values.size_bytes();
  complete([&](MPI_Request* request) {
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), int(values.size()), MPI_FLOAT, MPI_MAX, communicator_->handle, request);
  });
}

void Group::send(int to, std::string_view bytes) const {
  const uint64_t size = bytes.size();
  const InMpi waiting;
  sent_so_far += sizeof size + size;
  MPI_Send(&size, 1, MPI_UINT64_T, to, kSizeTag, communicator_->handle);
  for (size_t at = 0; at < size; at += kChunkBytes) {
    MPI_Send(bytes.data() + at, chunk_at(at, size), MPI_BYTE, to, kBodyTag, communicator_->handle);
  }
}

std::string Group::receive(int from) const {
  uint64_t size = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&size, 1, MPI_UINT64_T, from, kSizeTag, communicator_->handle, &request);
  wait_for(request);
  std::string bytes(size, '\0');
  const InMpi waiting;
  for (size_t at = 0; at < size; at += kChunkBytes) {
    MPI_Recv(bytes.data() + at, chunk_at(at, size), MPI_BYTE, from, kBodyTag, communicator_->handle, MPI_STATUS_IGNORE);
  }
  return bytes;
}

void Group::exchange(int to, std::span<const uint8_t> out, int from, std::span<uint8_t> in) const {
  if (size_ == 1) {
    std::ranges::copy(out, in.begin());
    return;
  }
  const InMpi waiting;
  sent_so_far += out.size();
  std::vector<MPI_Request> requests;
  for (size_t at = 0; at < in.size(); at += kChunkBytes) {
    MPI_Irecv(&in[at], chunk_at(at, in.size()), MPI_BYTE, from, kBodyTag, communicator_->handle,
              &requests.emplace_back());
  }
  for (size_t at = 0; at < out.size(); at += kChunkBytes) {
    MPI_Isend(&out[at], chunk_at(at, out.size()), MPI_BYTE, to, kBodyTag, communicator_->handle,
              &requests.emplace_back());
  }
  MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

std::optional<int> Group::next_sender() const {
  if (size_ == 1) return std::nullopt;
  // A probe that finds nothing moves arrived messages along, so a second one may find them.
  for (int attempt = 0; attempt < 2; ++attempt) {
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, kSizeTag, communicator_->handle, &found, &status);
    if (found != 0) return status.MPI_SOURCE;
  }
  return std::nullopt;
}

bool Group::meet_within(double seconds) const {
  if (size_ == 1) return true;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(communicator_->handle, &request);
  return wait_for(request, seconds);
}

uint64_t Group::bytes_sent() { return sent_so_far; }

double Group::work_seconds() { return processor_seconds(CLOCK_PROCESS_CPUTIME_ID) - seconds_in_mpi; }

}  // namespace hfm
