#include "hfm/files/stamp.h"

#include <sys/stat.h>
#include <unistd.h>

#include "hfm/base/digest.h"

namespace hfm {

uint64_t file_stamp(const Path& path, bool by_content) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  Digest digest;
  digest.add(status.st_size);
  if (!by_content) return digest.add(status.st_mtim.tv_sec).add(status.st_mtim.tv_nsec).low();
  if (::access(path.c_str(), R_OK) != 0) return 0;
  return InputFile(path).bytes().digest(digest).low();
}

}  // namespace hfm
