#include "hfm/outputs/checkpoint.h"

#include <utility>

namespace hfm {
namespace {

constexpr std::string_view kPiecePrefix = "piece-";

class FolderCheckpoint : public Checkpoint {
 public:
  explicit FolderCheckpoint(Path folder) : folder_(std::move(folder)) {}

  std::string name() const override { return folder_.string(); }

  std::optional<std::string> load(size_t piece) const override {
    if (!std::filesystem::is_regular_file(file(piece))) return std::nullopt;
    return read_file(file(piece));
  }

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
    if (entry.path().filename().string().starts_with(kPiecePrefix)) std::filesystem::remove(entry.path(), ignored);
  }
  std::filesystem::remove(checkpoint, ignored);
}

}  // namespace hfm
