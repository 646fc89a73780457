#include "hfm/outputs/checkpoint.h"

#include <cstring>
#include <utility>

#include "hfm/files/input_watch.h"
#include "hfm/files/saved_work.h"
#include "hfm/outputs/bounded_store.h"

namespace hfm {
namespace {

constexpr std::string_view kPiecePrefix = "piece-";

class FolderCheckpoint : public Checkpoint {
 public:
  explicit FolderCheckpoint(Path folder) : folder_(std::move(folder)), exact_times_(exact_times_of_inputs()) {}

  std::string name() const override { return folder_.string(); }

  std::optional<std::string> load(size_t piece) const override {
    std::optional<std::string> bytes = read_own_file(file(piece));
    uint64_t saved = 0;
    if (!bytes || bytes->size() < sizeof saved) return std::nullopt;
    std::memcpy(&saved, bytes->data(), sizeof saved);
    if (!same_exact_times(saved, exact_times_)) return std::nullopt;
    bytes->erase(0, sizeof saved);
    return bytes;
  }

  void save(size_t piece, std::string_view bytes) override {
    AtomicFile out(file(piece));
    out.write(as_bytes(&exact_times_, sizeof exact_times_));
    out.write(bytes);
    out.commit_unsynced();
    record_saved_work();
  }

 private:
  Path file(size_t piece) const { return folder_ / fmt::format("{}{}", kPiecePrefix, piece); }

  Path folder_;
  uint64_t exact_times_;  ///< Each piece begins with it.
};

}  // namespace

std::shared_ptr<Checkpoint> folder_checkpoint(const Path& folder) {
  return folder.empty() ? nullptr : std::make_shared<FolderCheckpoint>(folder);
}

void remove_checkpoint(const Path& checkpoint) {
  std::error_code ignored;
  remove_unfinished_files(checkpoint);
  for (const auto& entry : std::filesystem::directory_iterator(checkpoint, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kPiecePrefix) || name.starts_with(kStagePrefix))
      std::filesystem::remove(entry.path(), ignored);
  }
  std::filesystem::remove(checkpoint, ignored);
}

}  // namespace hfm
