#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "hfm/files/files.h"

namespace hfm {

/// The file system with its tar and zip files as folders, so that `voc.zip/Annotations/1.xml` is a file.
class FileTree {
 public:
  bool is_file(const Path& path);
  bool is_folder(const Path& path);
  /// The files in a folder, in natural order and without hidden ones. Empty if there is no such folder.
  std::vector<Path> files_in(const Path& folder, bool with_subfolders);
  /// Without a byte-order mark, and in UTF-8 if it was in UTF-16.
  std::string text(const Path& path);
  /// The files on the disk that were read.
  std::vector<std::string> read_files() const { return {read_.begin(), read_.end()}; }

  /// The archive that is `path` or holds it.
  static std::optional<Path> archive_of(const Path& path);

 private:
  /// Each gives its bytes. The keys are full paths.
  using Members = std::map<std::string, std::function<std::string()>>;
  const Members& members(const Path& archive);

  std::map<Path, Members> archives_;
  std::set<std::string> read_;
};

/// Absolute, without dots and without a slash at its end.
Path plain_path(const Path& path);
/// What follows `folder` in `path`; empty if it does not lie there.
std::string path_inside(const Path& folder, const Path& path);
/// The lines of a text, with any line ends, and without the spaces around them.
std::vector<std::string_view> trimmed_lines(std::string_view text);

}  // namespace hfm
