#include "hfm/files/byte_file.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>
#include <vector>

#include "hfm/files/libarchive_reader.h"

namespace hfm {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";

bool gzip_begins_at(const InputFile& file, uint64_t offset) {
  std::string magic(kGzipMagic.size(), '\0');
  if (offset + magic.size() > file.size()) return false;
  file.read(offset, magic.data(), magic.size());
  return magic == kGzipMagic;
}

bool is_bzip2_xz_or_zstd(const InputFile& file) {
  const std::string head = file.bytes().text(0, std::min<uint64_t>(file.size(), 10));
  // pzstd begins with a frame that is to be skipped.
  return (head.starts_with("BZh") && head.ends_with("1AY&SY")) || head.starts_with("\3757zXZ") ||
         head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18");
}

size_t read_plain(const InputFile& file, uint64_t offset, void* out, size_t count) {
  count = std::min<uint64_t>(count, file.size() - std::min(offset, file.size()));
  file.read(offset, out, count);
  return count;
}

/// A place in a gzip file from which unpacking can go on.
class GzipCursor {
 public:
  /// With a `checksum`, the stream is bare.
  GzipCursor(const InputFile& file, uint64_t start, std::optional<uint32_t> checksum)
      : file_(file), fetched_(start), expected_(checksum) {
    if (inflateInit2(&stream_, checksum ? -MAX_WBITS : MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  }
  GzipCursor(const GzipCursor& other)
      : file_(other.file_),
        fetched_(other.fetched_ - other.stream_.avail_in),
        position_(other.position_),
        ended_(other.ended_),
        expected_(other.expected_),
        checksum_(other.checksum_) {
    if (inflateCopy(&stream_, &other.stream_) != Z_OK) throw std::bad_alloc();
    stream_.avail_in = 0;
  }
  GzipCursor& operator=(const GzipCursor&) = delete;
  ~GzipCursor() { inflateEnd(&stream_); }

  uint64_t position() const { return position_; }
  bool ended() const { return ended_; }

  size_t unpack(void* out, unsigned count) {
    stream_.next_out = static_cast<Bytef*>(out);
    stream_.avail_out = count;
    while (stream_.avail_out > 0 && !ended_) {
      if (stream_.avail_in == 0) refill();
      const int status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_STREAM_END) {
        // Parallel compressors write one stream after another.
        ended_ = expected_ || !gzip_begins_at(file_, fetched_ - stream_.avail_in);
        inflateReset(&stream_);
      } else if (status != Z_OK) {
        refuse("{}: the packed data is damaged", file_.path().string());
      }
    }
    if (expected_) checksum_ = uint32_t(crc32(checksum_, static_cast<Bytef*>(out), count - stream_.avail_out));
    if (expected_ && ended_ && checksum_ != *expected_) refuse("{}: its checksum is wrong", file_.path().string());
    position_ += count - stream_.avail_out;
    return count - stream_.avail_out;
  }

 private:
  void refill() {
    input_.resize(std::clamp<uint64_t>(file_.size() - fetched_, 1, 1 << 16));
    file_.read(fetched_, input_.data(), input_.size());
    fetched_ += input_.size();
    stream_.next_in = input_.data();
    stream_.avail_in = uInt(input_.size());
  }

  const InputFile& file_;
  mutable z_stream stream_{};  // zlib copies only from a mutable stream.
  std::vector<Bytef> input_;
  uint64_t fetched_ = 0, position_ = 0;
  bool ended_ = false;
  std::optional<uint32_t> expected_;
  uint32_t checksum_ = 0;
};

}  // namespace

class ByteFile::Gzip {
 public:
  explicit Gzip(const GzipCursor& start) { marks_.push_back(std::make_unique<GzipCursor>(start)); }

  size_t read(uint64_t offset, char* out, size_t count) {
    Cursor cursor = take_nearest(offset);
    std::array<char, 1 << 15> skipped;
    size_t done = 0;
    while (done < count && !cursor->ended()) {
      if (cursor->position() < offset) {
        cursor->unpack(skipped.data(), unsigned(std::min<uint64_t>(skipped.size(), offset - cursor->position())));
      } else {
        done += cursor->unpack(out + done, unsigned(std::min<size_t>(count - done, 1 << 20)));
      }
      mark(*cursor);
    }
    const std::scoped_lock lock(guard_);
    if (idle_.size() == kMostIdle) idle_.erase(idle_.begin());
    idle_.push_back(std::move(cursor));
    return done;
  }

 private:
  using Cursor = std::unique_ptr<GzipCursor>;
  static constexpr size_t kMostMarks = 128, kMostIdle = 64;  // Each takes 40 to 100 kB.

  Cursor take_nearest(uint64_t offset) {
    const auto reach = [offset](const Cursor& cursor) {
      return cursor->position() <= offset ? cursor->position() + 1 : 0;
    };
    const std::scoped_lock lock(guard_);
    const Cursor& marked = *std::ranges::max_element(marks_, {}, reach);
    const auto idle = std::ranges::max_element(idle_, {}, reach);
    if (idle == idle_.end() || reach(*idle) < reach(marked)) return std::make_unique<GzipCursor>(*marked);
    Cursor cursor = std::move(*idle);
    idle_.erase(idle);
    return cursor;
  }

  void mark(const GzipCursor& cursor) {
    const std::scoped_lock lock(guard_);
    if (cursor.position() < marks_.back()->position() + spacing_) return;
    if (marks_.size() == kMostMarks) {
      for (size_t i = 1; i < kMostMarks / 2; ++i) marks_[i] = std::move(marks_[2 * i]);
      marks_.resize(kMostMarks / 2);
      spacing_ *= 2;
    }
    marks_.push_back(std::make_unique<GzipCursor>(cursor));
  }

  std::mutex guard_;
  std::vector<Cursor> marks_;  ///< Evenly spaced, and only ever copied.
  std::vector<Cursor> idle_;   ///< Where the latest reads ended.
  uint64_t spacing_ = 1 << 18;
};

class ByteFile::Spool {
 public:
  explicit Spool(const InputFile& file)
      : path_(file.path()),
        reader_(std::bind_front(read_plain, std::cref(file)), kBlock,
                path_.string() + ": the packed data is cut short or damaged", [](archive* handle) {
                  archive_read_support_filter_bzip2(handle);
                  archive_read_support_filter_xz(handle);
                  archive_read_support_filter_zstd(handle);
                  archive_read_support_format_raw(handle);
                }) {
    ended_ = reader_.next_entry() == nullptr;
    std::string name = std::filesystem::temp_directory_path() / "hfm-unpacked-XXXXXX";
    descriptor_ = ::mkstemp(name.data());
    if (descriptor_ < 0) report();
    ::unlink(name.c_str());
  }
  ~Spool() { ::close(descriptor_); }
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;

  size_t read(uint64_t offset, void* out, size_t count) {
    const uint64_t size = unpack_to(offset + count);
    count = std::min<uint64_t>(count, size - std::min(offset, size));
    for (size_t done = 0; done < count;) {
      const ssize_t got = ::pread(descriptor_, static_cast<char*>(out) + done, count - done, off_t(offset + done));
      if (got <= 0) report();
      done += size_t(got);
    }
    return count;
  }

 private:
  static constexpr size_t kBlock = 1 << 16;

  uint64_t unpack_to(uint64_t end) {
    const std::scoped_lock lock(guard_);
    std::array<char, kBlock> block;
    while (size_ < end && !ended_) {
      if (error_) std::rethrow_exception(error_);
      try {
        const size_t count = reader_.read_data(block.data(), block.size());
        errno = ENOSPC;  // A short write sets none.
        if (::write(descriptor_, block.data(), count) != ssize_t(count)) report();
        size_ += count;
        ended_ = count == 0;
      } catch (...) {
        error_ = std::current_exception();  // A block is lost, so no other thread may go on.
      }
    }
    return size_;
  }

  [[noreturn]] void report() const {
    const std::string cause = std::generic_category().message(errno);
    fail("cannot unpack {} into {}: {}; set TMPDIR to a folder with room", path_.string(),
         std::filesystem::temp_directory_path().string(), cause);
  }

  Path path_;
  LibarchiveReader reader_;
  std::mutex guard_;
  int descriptor_ = -1;
  uint64_t size_ = 0;
  bool ended_ = false;
  std::exception_ptr error_;
};

ByteFile::ByteFile(Path path) : file_(std::move(path)) {
  if (gzip_begins_at(file_, 0)) gzip_ = std::make_unique<Gzip>(GzipCursor(file_, 0, std::nullopt));
  if (is_bzip2_xz_or_zstd(file_)) spool_ = std::make_unique<Spool>(file_);
}

ByteFile::ByteFile(Path path, uint64_t offset, uint32_t checksum)
    : file_(std::move(path)), gzip_(std::make_unique<Gzip>(GzipCursor(file_, offset, checksum))) {}

ByteFile::~ByteFile() = default;

bool ByteFile::may_hold(uint64_t size) const {
  constexpr uint64_t kBestGzipRatio = 1032;
  if (size <= file_.size() * (compressed() ? kBestGzipRatio : 1)) return true;
  char last = 0;
  return spool_ && spool_->read(size - 1, &last, 1) == 1;
}

size_t ByteFile::read_some(uint64_t offset, void* out, size_t count) const {
  if (gzip_) return gzip_->read(offset, static_cast<char*>(out), count);
  return spool_ ? spool_->read(offset, out, count) : read_plain(file_, offset, out, count);
}

void ByteFile::read(uint64_t offset, void* out, size_t count) const {
  if (read_some(offset, out, count) < count) refuse("{}: the file is cut short", path().string());
}

std::string ByteFile::head(size_t count) const {
  std::string bytes(count, '\0');
  bytes.resize(read_some(0, bytes.data(), count));
  return bytes;
}

ByteRange ByteFile::part(uint64_t offset, uint64_t size) const {
  return {size, [this, offset](uint64_t inside, void* out, size_t count) { read(offset + inside, out, count); }};
}

}  // namespace hfm
