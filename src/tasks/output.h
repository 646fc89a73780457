#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "parallel/group.h"

namespace hfm {

/// Where a task writes.
struct Destination {
  Path path;                 ///< Empty for no output.
  bool force = false;        ///< Replace what other settings or inputs made.
  std::vector<Path> inputs;  ///< Files that are never replaced, even by force.
  explicit operator bool() const { return !path.empty(); }
};

/// What makes an output: the command, and by name every setting and fingerprint on which its content depends.
struct Provenance {
  std::string command;
  std::map<std::string, std::string> facts;
  std::string key() const;
};

/// Guards a single file, whose provenance is kept beside it in `NAME.json`.
class FileOutput {
 public:
  /// Collective. Refuses, before any work is done, a place that cannot be written or a file of other provenance,
  /// or one that was edited since. With an empty destination, the whole object does nothing.
  FileOutput(const Group& group, Destination destination, Provenance provenance);
  ~FileOutput();
  FileOutput(const FileOutput&) = delete;
  FileOutput& operator=(const FileOutput&) = delete;

  /// A folder for the pieces of unfinished work; empty if there is no output.
  Path checkpoint() const;
  /// Where unreadable images are listed; empty if there is no output.
  Path unreadable_list() const;
  /// Call it on rank 0 once the file is written. It records the provenance and removes the checkpoint.
  void finish() const;

 private:
  Destination destination_;
  Provenance provenance_;
  bool announced_ = false;
};

/// Guards a folder, whose provenance is kept in it.
class FolderOutput {
 public:
  /// Collective. `is_ours` tells the names of the files that the command writes. Refuses a folder that holds some of
  /// other provenance, or removes them if forced. Other files are never touched. Makes the folder, and takes it away
  /// again if nothing is ever put there.
  FolderOutput(const Group& group, Destination destination, const Provenance& provenance,
               const std::function<bool(const std::string& name)>& is_ours);
  ~FolderOutput();
  FolderOutput(const FolderOutput&) = delete;
  FolderOutput& operator=(const FolderOutput&) = delete;

  Path checkpoint() const;
  Path unreadable_list() const;

 private:
  Destination destination_;
  bool is_root_;
};

}  // namespace hfm
