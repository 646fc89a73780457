#include "hfm/files/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace hfm {
namespace {

/// NFS locks only a file that is open for writing.
int open_to_lock(const Path& path, bool create) {
  const int access = std::filesystem::is_directory(path) ? O_RDONLY : O_RDWR | (create ? O_CREAT : 0);
  return ::open(path.c_str(), access | O_CLOEXEC | O_NONBLOCK, 0666);
}

}  // namespace

FileLock::FileLock(const Path& path, bool create) : descriptor_(open_to_lock(path, create)) {}

FileLock::~FileLock() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

bool FileLock::try_lock() const { return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

void FileLock::lock() const { ::flock(descriptor_, LOCK_EX); }

}  // namespace hfm
