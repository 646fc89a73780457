#pragma once

#include "hfm/files/files.h"

namespace hfm {

/// A lock on a file or folder that the kernel lets go when its process ends, however that happens. It only spares
/// work: where the file system has no locks, or the path cannot be opened, everyone gets it.
class FileLock {
 public:
  /// Makes a missing file if `create`. It does not take the lock yet.
  explicit FileLock(const Path& path, bool create = false);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  /// False if another holds it.
  bool try_lock() const;
  void lock() const;

 private:
  int descriptor_;
};

}  // namespace hfm
