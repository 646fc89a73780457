#pragma once

// The JSON that says what made an output. It lies beside a file, or in a folder.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hfm/files/files.h"

namespace hfm {

struct OutputRecord {
  static constexpr const char* kNameInFolder = "hfm-output.json";

  std::string release, command, key;
  std::map<std::string, std::string> facts;
  uint64_t exact_times = 0;  ///< Of the inputs; see InputWatch.
  std::string content;       ///< For a file: its digest, once it is written.
  /// For a folder: glob patterns of what the command writes there. One that ends in a slash is for folders.
  std::vector<std::string> names;
  std::map<std::string, std::string> files;  ///< Digests of a folder's files, or of those beside a file.

  /// Nothing if there is no record of ours at `path`.
  static std::optional<OutputRecord> read(const Path& path);
  void write(const Path& path) const;

  /// Whether the command writes something of this name.
  bool covers(const std::string& name, bool is_folder = false) const;
};

}  // namespace hfm
