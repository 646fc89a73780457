#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "hfm/data/image_pass.h"
#include "hfm/files/files.h"
#include "hfm/outputs/checkpoint.h"
#include "hfm/parallel/context.h"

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

/// A checkpoint in a folder, and a list of unreadable images as CSV. Either path may be empty.
SideOutputs side_files(const Context& context, const Path& checkpoint, std::string key, const Path& unreadable_list);

/// Guards a single file, whose provenance is kept beside it in `NAME.json`.
class FileOutput {
 public:
  /// Collective. Refuses, before any work is done, a place that cannot be written or a file of other provenance,
  /// or one that was edited since. With an empty destination, the whole object does nothing.
  FileOutput(const Context& context, Destination destination, Provenance provenance);
  ~FileOutput();
  FileOutput(const FileOutput&) = delete;
  FileOutput& operator=(const FileOutput&) = delete;

  /// A folder for the pieces of unfinished work; empty if there is no output.
  Path checkpoint() const;
  /// That checkpoint and the list of unreadable images, both beside the output.
  SideOutputs side(const Context& context) const;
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
  FolderOutput(const Context& context, Destination destination, const Provenance& provenance,
               const std::function<bool(const std::string& name)>& is_ours);
  ~FolderOutput();
  FolderOutput(const FolderOutput&) = delete;
  FolderOutput& operator=(const FolderOutput&) = delete;

  Path checkpoint() const;
  SideOutputs side(const Context& context) const;

 private:
  Destination destination_;
  std::string key_;
  bool is_root_;
};

}  // namespace hfm
