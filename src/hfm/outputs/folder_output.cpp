#include <algorithm>
#include <exception>
#include <utility>

#include "hfm/files/input_watch.h"
#include "hfm/files/stamp.h"
#include "hfm/outputs/claims.h"

namespace hfm {
namespace {

constexpr const char* kFolderCheckpoint = ".hfm-pieces";
constexpr const char* kUnreadableList = "unreadable.csv";
/// Stands for the digest of an array, which would take as long to read back as to write.
constexpr const char* kOlderThanRecord = "";

std::vector<Path> files_in(const Path& folder) {
  std::vector<Path> files;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) files.push_back(entry.path());
  std::ranges::sort(files);
  return files;
}

/// As opposed to one of the many that a pattern stands for.
bool is_single_file(const OutputRecord& record, const Path& file) {
  return std::ranges::count(record.names, file.filename().string()) > 0;
}

}  // namespace

FolderOutput::FolderOutput(const Context& context, Destination destination, const Provenance& provenance,
                           std::vector<std::string> names, Claim claim)
    : destination_(std::move(destination)),
      record_(new_record(context, provenance)),
      exceptions_at_start_(std::uncaught_exceptions()) {
  if (!destination_) return;
  record_.names = std::move(names);
  record_.names.emplace_back(kUnreadableList);
  context.group.on_root([&] {
    const Path& folder = destination_.path;
    require_writable(folder, folder);
    new_folders_.emplace(folder);
    std::filesystem::create_directories(folder);
    lock_.emplace(folder);
    if (claim == Claim::in_turn) lock_->lock();
    if (claim == Claim::alone && !lock_->try_lock()) refuse_as_claimed(folder);
    refuse_to_replace_input(record_path());
    for (const Path& file : own_files()) refuse_to_replace_input(file);
    if (claim == Claim::alone) remove_unfinished_files(folder);

    const std::optional<OutputRecord> earlier = OutputRecord::read(record_path());
    if (!earlier || !same_making(earlier, record_)) {
      take_over(earlier);
    } else if (!earlier->names.empty()) {
      go_on_from(*earlier);
    } else if (!destination_.force) {
      for (const Path& file : own_files()) {
        if (is_single_file(record_, file)) set_aside(context, file, earlier->release);
      }
    }
    record_.write(record_path());
    for (const Path& file : own_files()) claimed_versions_[file.filename()] = file_version(file);
    check_.emplace(folder, std::bind_front(&FolderOutput::before_rename, this));
  });
}

std::vector<Path> FolderOutput::own_files() const {
  std::vector<Path> files = files_in(destination_.path);
  std::erase_if(files, [&](const Path& file) { return !record_.covers(file.filename()); });
  return files;
}

void FolderOutput::take_over(const std::optional<OutputRecord>& earlier) {
  const std::vector<Path> in_the_way = own_files();
  if (earlier) {
    // The record belongs to what the earlier command wrote, which this one may be reading.
    for (const Path& file : files_in(destination_.path)) {
      if (earlier->names.empty() || earlier->covers(file.filename())) refuse_to_replace_input(file);
    }
  }
  if (!destination_.force) {
    if (earlier) refuse_to_replace(destination_.path, earlier, record_);
    if (std::filesystem::exists(record_path())) refuse_to_replace(record_path(), earlier, record_);
    if (!in_the_way.empty()) refuse_to_replace(in_the_way.front(), earlier, record_);
  }
  // The old record goes first, so that a kill cannot leave it vouching for half of the old files.
  remove_file(record_path());
  for (const Path& file : in_the_way) remove_file(file);
  remove_checkpoint(checkpoint());
}

void FolderOutput::go_on_from(const OutputRecord& earlier) {
  if (destination_.force) return;
  const auto recorded = std::filesystem::last_write_time(record_path());
  for (const Path& file : own_files()) {
    const auto known = earlier.files.find(file.filename());
    if (known == earlier.files.end()) {
      if (is_single_file(record_, file)) refuse_to_replace(file, std::nullopt, record_);
    } else if (known->second == kOlderThanRecord) {
      if (std::filesystem::last_write_time(file) > recorded) refuse_as_edited(file);
    } else {
      if (known->second != content_digest(file)) refuse_as_edited(file);
      record_.files.insert(*known);
    }
  }
}

void FolderOutput::before_rename(const Path& target, const Path& finished) {
  const std::string name = target.filename();
  if (record_.covers(name) && !destination_.force) require_unchanged(target, claimed_versions_[name], finished);
  if (!is_single_file(record_, target)) return;
  // The record comes first, so that a kill just after the rename does not leave a file that looks like someone else's.
  record_.files[name] = content_digest(finished);
  record_.write(record_path());
}

void FolderOutput::record_files(bool finished) {
  if (files_in(destination_.path).size() == 1) return remove_file(record_path());
  if (!finished) return;
  std::map<std::string, std::string> files;
  for (const Path& file : own_files()) {
    const std::string name = file.filename();
    if (is_single_file(record_, file) && record_.files.contains(name)) {
      files[name] = record_.files[name];
    } else {
      files[name] = file.extension() == ".npy" ? kOlderThanRecord : content_digest(file);
    }
  }
  record_.files = std::move(files);
  record_.write(record_path());
}

FolderOutput::~FolderOutput() {
  if (!check_) return;
  try {
    record_files(std::uncaught_exceptions() == exceptions_at_start_);
  } catch (const std::exception&) {
    // The results are whole, and the record as it stands still says what made them.
  }
}

Path FolderOutput::checkpoint() const { return destination_ ? destination_.path / kFolderCheckpoint : Path(); }

SideOutputs FolderOutput::side(const Context& context) const {
  return side_files(context, checkpoint(), record_.key, destination_ ? destination_.path / kUnreadableList : Path());
}

}  // namespace hfm
