#include "hfm/files/background_writer.h"

#include <utility>

namespace hfm {

std::span<uint8_t> BackgroundWriter::next(size_t bytes) {
  uint8_t* const start = at_least(buffers_[0], bytes + AtomicFile::kPage);
  const auto address = reinterpret_cast<uintptr_t>(start);
  next_ = {start + (round_up<uintptr_t>(address, AtomicFile::kPage) - address), bytes};
  return next_;
}

void BackgroundWriter::write(const Path& path) {
  finish();
  // The caller may go on as if the file were there, so an older one must not stand in for it after a crash.
  remove_file(path);
  writing_ = std::async(std::launch::async, [path, bytes = as_bytes(next_.data(), next_.size())] {
    AtomicFile file(path);
    file.write_uncached(bytes);
    file.commit();
  });
  std::swap(buffers_[0], buffers_[1]);
}

void BackgroundWriter::finish() {
  if (writing_.valid()) writing_.get();
}

}  // namespace hfm
