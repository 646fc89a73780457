#include "hfm/files/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <utility>

#include "hfm/base/error.h"
#include "hfm/files/input_watch.h"
#include "hfm/files/rename_check.h"
#include "hfm/files/stamp.h"

namespace hfm {
namespace {

constexpr std::string_view kUnfinished = ".hfm-unfinished-";

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace

// O_NONBLOCK, so that a named pipe is refused instead of awaited.
InputFile::InputFile(Path path, Role role)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  InputWatch* watch = role == Role::input ? InputWatch::current() : nullptr;
  if (descriptor_ < 0) {
    const std::string cause = last_system_error();
    if (watch != nullptr) watch->check(path_);
    refuse("{}: {}", path_.string(), cause);
  }
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    refuse("{}: is {}, not a file", path_.string(), S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
  }
  size_ = uint64_t(status.st_size);
  if (role == Role::input) version_ = file_version(status);
  try {
    if (watch != nullptr) watch->add(path_, file_version(status));
  } catch (...) {
    ::close(descriptor_);
    throw;
  }
}

InputFile::~InputFile() { ::close(descriptor_); }

void InputFile::read(uint64_t offset, void* out, size_t count) const {
  size_t done = 0;
  while (done < count) {
    const ssize_t got = ::pread(descriptor_, static_cast<char*>(out) + done, count - done, off_t(offset + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) refuse("{}: {}", path_.string(), last_system_error());
    if (got > 0) done += size_t(got);
  }
  if (struct stat status{}; version_ && ::fstat(descriptor_, &status) == 0 && file_version(status) != version_) {
    fail_as_changed(path_);
  }
  if (done < count) refuse("{}: the file is cut short", path_.string());
}

std::string InputFile::text() const {
  std::string bytes(size_, '\0');
  read(0, bytes.data(), bytes.size());
  return bytes;
}

AtomicFile::AtomicFile(Path path) : path_(std::move(path)) {
  if (std::filesystem::is_directory(path_)) refuse("cannot write {}: it is a folder", path_.string());
  // A rename would replace a device such as /dev/null.
  if (std::filesystem::is_other(path_)) refuse("cannot write {}: it is a pipe or a device", path_.string());
  refuse_to_replace_input(path_);
  std::error_code ignored;  // Opening the file reports the same cause.
  std::filesystem::create_directories(path_.parent_path(), ignored);
  std::random_device entropy;
  temporary_ = path_.parent_path() / fmt::format("{}{:08x}{:08x}", kUnfinished, entropy(), entropy());
  descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) report();
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void AtomicFile::report() const {
  const bool bad_path = errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == EROFS;
  const std::string message = fmt::format("cannot write {}: {}", path_.string(), last_system_error());
  if (bad_path) throw InputError(message);
  throw std::runtime_error(message);
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t put = ::write(descriptor_, bytes.data(), bytes.size());
    if (put < 0 && errno != EINTR) report();
    if (put > 0) bytes.remove_prefix(size_t(put));
  }
}

void AtomicFile::write_uncached(std::string_view bytes) {
  ::fcntl(descriptor_, F_SETFL, O_DIRECT);
  const ssize_t put = ::write(descriptor_, bytes.data(), bytes.size() / kPage * kPage);
  ::fcntl(descriptor_, F_SETFL, 0);
  write(bytes.substr(put > 0 ? size_t(put) : 0));  // The rest of a page, or of a failed write, whose cause it reports.
}

void AtomicFile::commit() {
  if (::fdatasync(descriptor_) != 0) report();
  commit_unsynced();
}

void AtomicFile::commit_unsynced() {
  if (::close(std::exchange(descriptor_, -1)) != 0) report();
  refuse_to_replace_input(path_);
  RenameCheck::run_all(path_, temporary_);
  if (::rename(temporary_.c_str(), path_.c_str()) != 0) report();
  temporary_.clear();
}

std::string read_file(const Path& path, uint64_t limit) {
  const InputFile file(path);
  if (file.size() > limit) refuse("{}: {} bytes is past the limit of {}", path.string(), file.size(), limit);
  return file.text();
}

std::optional<std::string> read_own_file(const Path& path) {
  // Most are missing, and an exception for each would be slow.
  if (::access(path.c_str(), R_OK) != 0) return std::nullopt;
  try {
    return InputFile(path, InputFile::Role::own).text();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void remove_file(const Path& path) {
  refuse_to_replace_input(path);
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) refuse("cannot replace {}: {}", path.string(), error.message());
}

void write_file(const Path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void remove_unfinished_files(const Path& folder, std::chrono::hours least_age) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!entry.path().filename().string().starts_with(kUnfinished)) continue;
    const auto latest = std::filesystem::file_time_type::clock::now() - least_age;
    if (least_age.count() == 0 || entry.last_write_time(ignored) < latest)
      std::filesystem::remove(entry.path(), ignored);
  }
}

}  // namespace hfm
