#include "io/stamp.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/digest.h"
#include "base/features.h"

namespace hfm {

uint64_t file_stamp(const Path& path, bool by_content) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  Digest digest;
  digest.add(status.st_size);
  if (!by_content) return digest.add(status.st_mtim.tv_sec).add(status.st_mtim.tv_nsec).low();
  if (::access(path.c_str(), R_OK) != 0) return 0;
  const InputFile file(path);
  Buffer<char> block(std::min<uint64_t>(file.size(), 1 << 18));
  for (uint64_t offset = 0; offset < file.size(); offset += block.size()) {
    block.resize(std::min<uint64_t>(block.size(), file.size() - offset));
    file.read(offset, block.data(), block.size());
    digest.add(block.data(), block.size());
  }
  return digest.low();
}

}  // namespace hfm
