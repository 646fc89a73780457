#include "hfm/files/stamp.h"

#include <unistd.h>

#include <array>

#include "hfm/base/digest.h"
#include "hfm/files/input_watch.h"

namespace hfm {
namespace {

/// A file that was written within the last tick of its clock could be written again and keep its version.
bool is_settled(const struct stat& status) {
  using namespace std::chrono;
  const auto changed = seconds(status.st_ctim.tv_sec) + nanoseconds(status.st_ctim.tv_nsec);
  return system_clock::now().time_since_epoch() - changed > (status.st_ctim.tv_nsec == 0 ? 2000ms : 20ms);
}

uint64_t content_stamp(const Path& path, const struct stat& status, InputWatch* watch) {
  if (watch != nullptr) {
    if (const std::optional<uint64_t> known = watch->known_digest(file_version(status))) return *known;
  }
  if (::access(path.c_str(), R_OK) != 0) return 0;
  const bool settled = is_settled(status);
  const uint64_t digest = InputFile(path).bytes().digest(Digest().add(status.st_size)).low();
  if (watch != nullptr && settled) watch->add_digest(path, digest);
  return digest;
}

}  // namespace

uint64_t file_stamp(const Path& path, bool by_content) {
  struct stat status {};
  const bool found = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  InputWatch* watch = InputWatch::current();
  if (watch != nullptr) watch->add(path, found ? file_version(status) : 0);
  if (!found) return 0;
  if (by_content) return content_stamp(path, status, watch);
  const Digest whole_seconds = Digest().add(status.st_size).add(status.st_mtim.tv_sec);
  const uint64_t exact = Digest(whole_seconds).add(status.st_mtim.tv_nsec).low();
  if (watch == nullptr) return exact;
  if (status.st_mtim.tv_nsec != 0) watch->add_exact_time(path, exact);
  return whole_seconds.low();
}

uint64_t file_version(const Path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? file_version(status) : 0;
}

uint64_t file_version(const struct stat& status) {
  // Not the device, whose number differs between the nodes of a cluster.
  const std::array<int64_t, 6> fields = {int64_t(status.st_ino), status.st_size,        status.st_mtim.tv_sec,
                                         status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
  return Digest().add(fields.data(), sizeof fields).low();
}

}  // namespace hfm
