#include "hfm/mpi/world.h"

#include <mpi.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <limits>
#include <thread>

#include "hfm/base/stopwatch.h"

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

class MpiCommunicator final : public Communicator {
 public:
  explicit MpiCommunicator(MPI_Comm handle) : handle_(handle) {
    MPI_Comm_rank(handle_, &rank_);
    MPI_Comm_size(handle_, &size_);
  }

  ~MpiCommunicator() override {
    int finished = 0;
    MPI_Finalized(&finished);
    if (finished == 0 && handle_ != MPI_COMM_WORLD) MPI_Comm_free(&handle_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::shared_ptr<const Communicator> split(int part) const override {
    const InMpi waiting;
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Comm_split(handle_, part, rank_, &made);
    return std::make_shared<MpiCommunicator>(made);
  }

  std::shared_ptr<const Communicator> node() const override {
    const InMpi waiting;
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Comm_split_type(handle_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &made);
    return std::make_shared<MpiCommunicator>(made);
  }

  void broadcast(void* data, size_t size, int from) const override {
    if (rank() == from) sent_so_far += size;
    if (size <= kShortBytes) {
      return complete([&](MPI_Request* request) { MPI_Ibcast(data, int(size), MPI_BYTE, from, handle_, request); });
    }
    meet_within(HUGE_VAL);
    const InMpi waiting;
    for (size_t at = 0; at < size; at += kChunkBytes) {
      MPI_Bcast(static_cast<char*>(data) + at, chunk_at(at, size), MPI_BYTE, from, handle_);
    }
  }

  void reduce(Reduction reduction, Number type, std::span<std::byte> values, std::optional<int> to) const override {
    MPI_Op operation = std::array{MPI_SUM, MPI_MIN, MPI_MAX}[size_t(reduction)];
    MPI_Datatype number = std::array{MPI_INT64_T, MPI_UINT32_T, MPI_FLOAT, MPI_DOUBLE}[size_t(type)];
    int number_bytes = 0;
    MPI_Type_size(number, &number_bytes);
    if (to != rank_) sent_so_far += values.size();
    for (size_t at = 0; at < values.size(); at += kChunkBytes) {
      const int count = chunk_at(at, values.size()) / number_bytes;
      complete([&](MPI_Request* request) {
        if (!to) {
          MPI_Iallreduce(MPI_IN_PLACE, &values[at], count, number, operation, handle_, request);
        } else if (*to == rank_) {
          MPI_Ireduce(MPI_IN_PLACE, &values[at], count, number, operation, *to, handle_, request);
        } else {
          MPI_Ireduce(&values[at], nullptr, count, number, operation, *to, handle_, request);
        }
      });
    }
  }

  void send(int to, std::string_view bytes) const override {
    const uint64_t size = bytes.size();
    const InMpi waiting;
    sent_so_far += sizeof size + size;
    MPI_Send(&size, 1, MPI_UINT64_T, to, kSizeTag, handle_);
    for (size_t at = 0; at < size; at += kChunkBytes) {
      MPI_Send(bytes.data() + at, chunk_at(at, size), MPI_BYTE, to, kBodyTag, handle_);
    }
  }

  std::string receive(int from) const override {
    uint64_t size = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&size, 1, MPI_UINT64_T, from, kSizeTag, handle_, &request);
    wait_for(request);
    std::string bytes(size, '\0');
    const InMpi waiting;
    for (size_t at = 0; at < size; at += kChunkBytes) {
      MPI_Recv(bytes.data() + at, chunk_at(at, size), MPI_BYTE, from, kBodyTag, handle_, MPI_STATUS_IGNORE);
    }
    return bytes;
  }

  void exchange(int to, std::span<const uint8_t> out, int from, std::span<uint8_t> in) const override {
    const InMpi waiting;
    sent_so_far += out.size();
    std::vector<MPI_Request> requests;
    for (size_t at = 0; at < in.size(); at += kChunkBytes) {
      MPI_Irecv(&in[at], chunk_at(at, in.size()), MPI_BYTE, from, kBodyTag, handle_, &requests.emplace_back());
    }
    for (size_t at = 0; at < out.size(); at += kChunkBytes) {
      MPI_Isend(&out[at], chunk_at(at, out.size()), MPI_BYTE, to, kBodyTag, handle_, &requests.emplace_back());
    }
    MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

  std::optional<int> next_sender() const override {
    // A probe that finds nothing moves arrived messages along, so a second one may find them.
    for (int attempt = 0; attempt < 2; ++attempt) {
      int found = 0;
      MPI_Status status;
      MPI_Iprobe(MPI_ANY_SOURCE, kSizeTag, handle_, &found, &status);
      if (found != 0) return status.MPI_SOURCE;
    }
    return std::nullopt;
  }

  bool meet_within(double seconds) const override {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(handle_, &request);
    return wait_for(request, seconds);
  }

 private:
  MPI_Comm handle_;
  int rank_ = 0, size_ = 1;
};

}  // namespace

void start_mpi() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
}

void finish_mpi() { MPI_Finalize(); }

void abort_mpi(int status) {
  MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return std::string(whole.substr(0, whole.find_first_of(",\n")));
}

bool mpi_speaks_pmi() {
#ifdef OPEN_MPI
  // Only under Slurm, and only if it was built with that component. Otherwise MPI_Init would end the process.
  if (std::getenv("SLURM_STEP_ID") == nullptr) return false;
  int provided = 0, index = 0;
  MPI_T_init_thread(MPI_THREAD_SERIALIZED, &provided);
  const bool has_component = MPI_T_cvar_get_index("pmix_s2_priority", &index) == MPI_SUCCESS;
  MPI_T_finalize();
  return has_component;
#else
  return true;
#endif
}

std::string launcher_advice() { return "use 'srun --mpi=pmix', or the mpirun of " + mpi_version(); }

Group mpi_world() {
  int started = 0;
  MPI_Initialized(&started);
  return started == 0 ? Group() : Group(std::make_shared<MpiCommunicator>(MPI_COMM_WORLD));
}

uint64_t mpi_bytes_sent() { return sent_so_far; }

double work_seconds() { return processor_seconds(CLOCK_PROCESS_CPUTIME_ID) - seconds_in_mpi; }

}  // namespace hfm
