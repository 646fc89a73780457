#include <utility>

#include "hfm/files/input_watch.h"
#include "hfm/files/stamp.h"
#include "hfm/outputs/claims.h"

namespace hfm {
namespace {

constexpr const char* kRecordEnding = ".json";
constexpr const char* kUnreadableEnding = ".unreadable.csv";

Path beside(const Path& file, const char* suffix) { return file.empty() ? Path() : Path(file.string() + suffix); }

}  // namespace

FileOutput::FileOutput(const Context& context, Destination destination, const Provenance& provenance)
    : destination_(std::move(destination)), record_(new_record(context, provenance)) {
  if (destination_) context.group.on_root([&] { claim(); });
}

void FileOutput::claim() {
  const Path &path = destination_.path, record_path = beside(path, kRecordEnding);
  const Path unreadable_path = beside(path, kUnreadableEnding);
  require_writable(path, path.parent_path());
  if (!path.has_filename() || std::filesystem::is_directory(path)) {
    refuse("cannot write {}: it is a folder", path.string());
  }
  if (std::filesystem::is_other(path)) refuse("cannot write {}: it is a pipe or a device", path.string());
  for (const Path& written : {path, record_path, unreadable_path}) refuse_to_replace_input(written);
  if (!lock_.emplace(record_path).try_lock()) refuse_as_claimed(path);

  const std::optional<OutputRecord> earlier = OutputRecord::read(record_path);
  const bool same = same_making(earlier, record_);
  claimed_version_ = file_version(path);
  if (!destination_.force) {
    for (const Path& side_file : {record_path, unreadable_path}) {
      if (!earlier && std::filesystem::exists(side_file)) refuse_to_replace(side_file, std::nullopt, record_);
    }
    if (claimed_version_ != 0) {
      // A record without a digest was left by a run that never wrote the file.
      if (!earlier || earlier->content.empty()) refuse_to_replace(path, std::nullopt, record_);
      if (!same) refuse_to_replace(path, earlier, record_);
      if (earlier->content != content_digest(path)) refuse_as_edited(path);
    }
    const bool has_list = earlier && earlier->files.contains(kUnreadableEnding);
    if (has_list && std::filesystem::exists(unreadable_path) &&
        earlier->files.at(kUnreadableEnding) != content_digest(unreadable_path)) {
      refuse_as_edited(unreadable_path);
    }
  }
  // The keys of saved stages do not hold the exact times.
  if (!same && earlier && earlier->key == record_.key) remove_checkpoint(checkpoint());
  // A file that is about to be replaced by force keeps its record until then.
  announced_ = !std::filesystem::exists(record_path) || (claimed_version_ == 0 && !same);
  if (announced_) {
    new_folders_.emplace(path.parent_path());
    record_.write(record_path);
    if (!lock_.emplace(record_path).try_lock()) refuse_as_claimed(path);
  }
  check_.emplace(path.parent_path(), std::bind_front(&FileOutput::before_rename, this));
}

// The record comes first, so that a kill just after the rename does not leave a file that looks like someone else's.
void FileOutput::before_rename(const Path& target, const Path& finished) {
  if (target.filename() == beside(destination_.path, kUnreadableEnding).filename()) {
    record_.files[kUnreadableEnding] = content_digest(finished);
  }
  if (target.filename() != destination_.path.filename()) return;
  if (!destination_.force) require_unchanged(target, claimed_version_, finished);
  record_.content = content_digest(finished);
  record_.write(beside(target, kRecordEnding));
}

FileOutput::~FileOutput() {
  std::error_code ignored;
  if (!announced_ || !record_.content.empty() || std::filesystem::exists(checkpoint(), ignored)) return;
  const Path record_path = beside(destination_.path, kRecordEnding);
  const std::optional<OutputRecord> present = OutputRecord::read(record_path);
  if (present && present->content.empty()) std::filesystem::remove(record_path, ignored);
}

Path FileOutput::checkpoint() const { return beside(destination_.path, ".pieces"); }

SideOutputs FileOutput::side(const Context& context) const {
  return side_files(context, checkpoint(), record_.key, beside(destination_.path, kUnreadableEnding));
}

void FileOutput::finish() const { remove_checkpoint(checkpoint()); }

}  // namespace hfm
