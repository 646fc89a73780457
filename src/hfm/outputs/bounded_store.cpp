#include "hfm/outputs/bounded_store.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <thread>
#include <tuple>
#include <vector>

#include "hfm/base/digest.h"
#include "hfm/base/stopwatch.h"
#include "hfm/base/version.h"
#include "hfm/files/file_lock.h"
#include "hfm/files/saved_work.h"

namespace hfm {
namespace {

/// What a shared file system takes from one writer. Entries below a megabyte are always written.
constexpr double kStageBytesPerSecond = 50e6, kSmallStage = 1e6;
/// A half-written file of this age was left by a killed process.
constexpr std::chrono::hours kAbandoned{1};
/// More than a zip spends on a member beside its content.
constexpr uint64_t kMemberOverhead = 512;

uint64_t bundle_bytes(const Bundle& bundle) {
  uint64_t bytes = 0;
  for (const auto& [name, array] : bundle.arrays) bytes += array.bytes.size() + kMemberOverhead;
  for (const auto& [name, text] : bundle.texts) bytes += text.size() + kMemberOverhead;
  return bytes;
}

/// The lock of one stage. Its file grows by a byte when another process waits for it.
class StageLock {
 public:
  StageLock(Path path, const std::function<bool()>& cancelled) : path_(std::move(path)), lock_(path_, true) {
    std::error_code ignored;
    while (!lock_.try_lock() && !(cancelled && cancelled())) {
      if (!is_awaited(path_)) std::filesystem::resize_file(path_, 1, ignored);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  ~StageLock() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }
  StageLock(const StageLock&) = delete;
  StageLock& operator=(const StageLock&) = delete;

  static bool is_awaited(const Path& path) {
    std::error_code missing;
    return std::filesystem::file_size(path, missing) == 1;
  }

 private:
  Path path_;
  FileLock lock_;
};

class BoundedStore : public Store {
 public:
  BoundedStore(Path folder, uint64_t folder_limit, uint64_t memory_limit)
      : folder_(std::move(folder)), folder_limit_(folder_limit), memory_limit_(memory_limit) {}

  std::shared_ptr<const Bundle> find(const std::string& key) override {
    const std::scoped_lock lock(guard_);
    if (const auto found = places_.find(key); found != places_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
      return found->second->second;
    }
    if (std::optional<Bundle> stored = read(key)) {
      auto value = std::make_shared<const Bundle>(std::move(*stored));
      remember(key, value);
      return value;
    }
    missed_[key] = {};
    return nullptr;
  }

  void share(const std::string& key, std::shared_ptr<const Bundle> value) override {
    const std::scoped_lock lock(guard_);
    const auto miss = missed_.extract(key);
    const bool worth_writing =
        !miss || double(bundle_bytes(*value)) < kSmallStage + miss.mapped().seconds() * kStageBytesPerSecond;
    if (worth_writing || StageLock::is_awaited(lock_file(key))) write(key, *value);
    remember(key, value);
  }

  Reservation reserve(const std::string& key, const std::function<bool()>& cancelled) override {
    {
      const std::scoped_lock lock(guard_);
      if (folder_limit_ == 0 || places_.contains(key) || std::filesystem::exists(file(key))) return nullptr;
    }
    std::error_code ignored;  // The work can do without the folder.
    std::filesystem::create_directories(folder_, ignored);
    return std::make_shared<StageLock>(lock_file(key), cancelled);
  }

  void save_progress(const std::string& key, const Bundle& state) override {
    const std::scoped_lock lock(guard_);
    write(key, state);
  }

  std::optional<Bundle> load_progress(const std::string& key) override {
    const std::scoped_lock lock(guard_);
    return read(key);
  }

 private:
  Path file(const std::string& key) const {
    return folder_ / fmt::format("{}{}.npz", kStagePrefix, Digest().add(version()).add(key).hex());
  }

  Path lock_file(const std::string& key) const { return file(key).replace_extension(".lock"); }

  void remember(const std::string& key, const std::shared_ptr<const Bundle>& value) {
    if (places_.contains(key) || bundle_bytes(*value) > memory_limit_) return;
    places_[key] = recent_.emplace(recent_.begin(), key, value);
    for (in_memory_ += bundle_bytes(*value); in_memory_ > memory_limit_; recent_.pop_back()) {
      in_memory_ -= bundle_bytes(*recent_.back().second);
      places_.erase(recent_.back().first);
    }
  }

  std::optional<Bundle> read(const std::string& key) const {
    std::error_code missing;
    if (!std::filesystem::exists(file(key), missing)) return std::nullopt;
    try {
      Bundle value = read_bundle(InputFile(file(key), InputFile::Role::own).bytes(), folder_limit_);
      std::filesystem::last_write_time(file(key), std::filesystem::file_time_type::clock::now(), missing);
      return value;
    } catch (const InputError&) {
      return std::nullopt;  // Damaged, or just removed by another process.
    }
  }

  void write(const std::string& key, const Bundle& value) {
    const uint64_t bytes = bundle_bytes(value);
    if (bytes > folder_limit_) return;
    // Others write here too, so the folder is counted again after a small share of the limit.
    if (bytes > allowance_) allowance_ = std::min(make_room(bytes), bytes + folder_limit_ / 64);
    allowance_ -= bytes;
    try {
      AtomicFile out(file(key));
      write_bundle(out.sink(), value);
      out.commit_unsynced();
      record_saved_work();
    } catch (const std::runtime_error&) {
      folder_limit_ = 0;  // A full disk must not fail work that can do without the folder.
    }
  }

  /// Removes the oldest entries until `bytes` more fit, and returns the room that is then free.
  uint64_t make_room(uint64_t bytes) const {
    remove_unfinished_files(folder_, kAbandoned);
    std::vector<std::tuple<std::filesystem::file_time_type, uint64_t, Path>> entries;
    uint64_t used = 0;
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator(folder_, gone)) {
      const std::string name = entry.path().filename().string();
      const uint64_t size = entry.file_size(gone);
      if (gone || !name.starts_with(kStagePrefix) || !name.ends_with(".npz")) continue;
      entries.emplace_back(entry.last_write_time(gone), size, entry.path());
      used += size;
    }
    std::ranges::sort(entries);
    for (const auto& [time, size, path] : entries) {
      if (used + bytes <= folder_limit_) break;
      std::filesystem::remove(path, gone);
      used -= size;
    }
    return folder_limit_ - used;
  }

  using Entries = std::list<std::pair<std::string, std::shared_ptr<const Bundle>>>;

  Path folder_;
  uint64_t folder_limit_, memory_limit_, in_memory_ = 0, allowance_ = 0;
  Entries recent_;  ///< The latest first.
  std::map<std::string, Entries::iterator> places_;
  std::map<std::string, Stopwatch> missed_;  ///< The time from a miss until the stage arrives is what it costs.
  std::mutex guard_;
};

}  // namespace

std::unique_ptr<Store> bounded_store(Path folder, uint64_t folder_limit, uint64_t memory_limit) {
  return std::make_unique<BoundedStore>(std::move(folder), folder_limit, memory_limit);
}

}  // namespace hfm
