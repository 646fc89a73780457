#pragma once

#include <string>
#include <vector>

#include "hfm/arrays/array_reader.h"
#include "hfm/base/features.h"
#include "hfm/files/files.h"

namespace hfm {

/// The folder that `extract` writes, as its manifest describes it.
struct FeatureFolder {
  static constexpr int kFormatVersion = 1;
  static constexpr const char* kManifest = "manifest.json";
  static constexpr const char* kIndex = "index.csv";

  struct File {
    std::string name;
    size_t rows = 0;
  };

  Path path;
  Shape shape;
  Encoding encoding = Encoding::activity;
  int layer = 0;
  std::string model, source;  ///< Their fingerprints.
  std::string precision;      ///< In which a pretrained network computed them; otherwise empty. It is only written.
  std::vector<File> files;

  /// Whether `extract` began to write there, finished or not.
  static bool is_at(const Path& path);
  /// Refuses a folder that is unfinished, damaged or from a later format.
  static FeatureFolder open(const Path& path);
  void write_manifest() const;

  size_t rows() const;
  std::string fingerprint() const;
  /// What precedes the cells in a file of so many rows.
  std::string npy_header(size_t count) const;
  /// Whether a file is there with its full length.
  bool is_whole(const File& file) const;

  /// All the files, as one array.
  ArrayReader array() const;
  struct Index {
    std::vector<std::string> ids, labels, groups;
  };
  Index index() const;
};

}  // namespace hfm
