#include "hfm/files/libarchive_reader.h"

#include <utility>

#include "hfm/base/error.h"

namespace hfm {

LibarchiveReader::LibarchiveReader(ReadSome read_some, size_t block_bytes, std::string damage,
                                   void (*configure)(archive*))
    : read_some_(std::move(read_some)),
      block_(block_bytes, '\0'),
      damage_(std::move(damage)),
      handle_(archive_read_new(), archive_read_free) {
  if (!handle_) throw std::bad_alloc();
  const auto read = [](archive* /*handle*/, void* data, const void** block) -> la_ssize_t {
    auto& self = *static_cast<LibarchiveReader*>(data);
    try {
      const size_t count = self.read_some_(self.offset_, self.block_.data(), self.block_.size());
      self.offset_ += count;
      *block = self.block_.data();
      return la_ssize_t(count);
    } catch (...) {
      self.error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  const auto skip = [](archive* /*handle*/, void* data, la_int64_t count) {
    static_cast<LibarchiveReader*>(data)->offset_ += uint64_t(count);
    return count;
  };
  configure(get());
  check(archive_read_open2(get(), this, nullptr, read, skip, nullptr) == ARCHIVE_OK);
}

archive_entry* LibarchiveReader::next_entry() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(get(), &entry);
  // It warns of names that the locale cannot show, and gives their bytes.
  check(status >= ARCHIVE_OK || status == ARCHIVE_WARN);
  return status == ARCHIVE_EOF ? nullptr : entry;
}

size_t LibarchiveReader::read_data(void* out, size_t count) {
  const la_ssize_t done = archive_read_data(get(), out, count);
  check(done >= 0);
  return size_t(done);
}

void LibarchiveReader::skip_data() { check(archive_read_data_skip(get()) == ARCHIVE_OK); }

void LibarchiveReader::check(bool sound) const {
  if (error_) std::rethrow_exception(error_);
  if (sound) return;
  const char* cause = archive_error_string(get());
  refuse("{} ({})", damage_, cause != nullptr ? cause : "no cause is given");
}

}  // namespace hfm
