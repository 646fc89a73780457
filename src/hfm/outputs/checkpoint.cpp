#include "hfm/outputs/checkpoint.h"

#include <utility>

#include "hfm/outputs/bounded_store.h"

namespace hfm {
namespace {

constexpr std::string_view kPiecePrefix = "piece-";

class FolderCheckpoint : public Checkpoint {
 public:
  explicit FolderCheckpoint(Path folder) : folder_(std::move(folder)) {}

  std::string name() const override { return folder_.string(); }

  std::optional<std::string> load(size_t piece) const override { return read_own_file(file(piece)); }

  void save(size_t piece, std::string_view bytes) override {
    AtomicFile out(file(piece));
    out.write(bytes);
    out.commit_unsynced();
  }

 private:
  Path file(size_t piece) const { return folder_ / fmt::format("{}{}", kPiecePrefix, piece); }

  Path folder_;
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
