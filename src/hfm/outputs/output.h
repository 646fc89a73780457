#pragma once

// The guard on outputs. An output is claimed before the work starts, and checked again just before each rename. What
// other settings or inputs made, or a person edited, is replaced only by force. An input is never replaced: see
// InputWatch.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hfm/data/image_pass.h"
#include "hfm/files/file_lock.h"
#include "hfm/files/files.h"
#include "hfm/files/output_record.h"
#include "hfm/files/rename_check.h"
#include "hfm/outputs/checkpoint.h"
#include "hfm/parallel/context.h"

namespace hfm {

/// Where a task writes.
struct Destination {
  Path path;           ///< Empty for no output.
  bool force = false;  ///< Replace what other settings or inputs made, or a person edited.
  explicit operator bool() const { return !path.empty(); }
};

/// What makes an output: the command, and by name every setting and fingerprint on which its content depends.
struct Provenance {
  std::string command;
  std::map<std::string, std::string> facts;
  std::string key() const;
};

/// A checkpoint in a folder, and a list of unreadable images as CSV. Either path may be empty.
SideOutputs side_files(const Context& context, const Path& checkpoint, std::string key, const Path& unreadable_list);

/// When it ends, it takes away those of the folders up to `path` that were not there at its start, if they are empty.
class NewFolders {
 public:
  explicit NewFolders(const Path& path);
  ~NewFolders();
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;

 private:
  std::vector<Path> missing_;
};

/// Guards a single file, whose provenance is kept beside it in `NAME.json`.
class FileOutput {
 public:
  /// Collective; make it once the inputs are open. Refuses a place that cannot be written, or that another process has
  /// claimed. With an empty destination, there is nothing to guard.
  FileOutput(const Context& context, Destination destination, const Provenance& provenance);
  ~FileOutput();
  FileOutput(const FileOutput&) = delete;
  FileOutput& operator=(const FileOutput&) = delete;

  /// A folder for the pieces of unfinished work; empty if there is no output.
  Path checkpoint() const;
  /// That checkpoint and the list of unreadable images, both beside the output.
  SideOutputs side(const Context& context) const;
  /// Call it on rank 0 once the file is written. It removes the checkpoint.
  void finish() const;

 private:
  void claim();
  void before_rename(const Path& target, const Path& finished);

  Destination destination_;
  OutputRecord record_;
  std::optional<NewFolders> new_folders_;
  uint64_t claimed_version_ = 0;
  bool announced_ = false;
  std::optional<FileLock> lock_;
  std::optional<RenameCheck> check_;
};

/// Guards a folder, whose provenance is kept in it.
class FolderOutput {
 public:
  enum class Claim {
    alone,    ///< Another process that has the folder makes this one refuse.
    in_turn,  ///< It is waited for.
  };

  /// Collective; make it once the inputs are open. `names` are those of the files that the command writes, or glob
  /// patterns. Refuses a folder that holds some of other provenance, or removes them if forced. Other files are never
  /// touched. Makes the folder, and takes it away again if nothing is ever put there.
  FolderOutput(const Context& context, Destination destination, const Provenance& provenance,
               std::vector<std::string> names, Claim claim = Claim::alone);
  /// Records what was written, so that a later run can tell an edit.
  ~FolderOutput();
  FolderOutput(const FolderOutput&) = delete;
  FolderOutput& operator=(const FolderOutput&) = delete;

  Path checkpoint() const;
  SideOutputs side(const Context& context) const;

 private:
  Path record_path() const { return destination_.path / OutputRecord::kNameInFolder; }
  /// The files in the folder that have the command's names.
  std::vector<Path> own_files() const;
  void take_over(const std::optional<OutputRecord>& earlier);
  void go_on_from(const OutputRecord& earlier);
  void before_rename(const Path& target, const Path& finished);
  void record_files(bool finished);

  Destination destination_;
  OutputRecord record_;
  std::map<std::string, uint64_t> claimed_versions_;
  int exceptions_at_start_;
  std::optional<NewFolders> new_folders_;
  std::optional<FileLock> lock_;
  std::optional<RenameCheck> check_;
};

/// Renames `results.csv` to `results-0.2.0.csv`. For the files of a release that kept no digests to tell edits by.
void set_aside(const Context& context, const Path& file, const std::string& release);

}  // namespace hfm
