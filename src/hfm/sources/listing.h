#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "hfm/arrays/zip.h"

namespace hfm {

/// One image of a folder, list or archive.
struct Entry {
  static constexpr uint16_t kSparse = 1;  ///< The `method` of a tar member with holes.

  std::string name;  ///< Its path inside the source.
  std::string label, group;
  std::string problem;  ///< Why it cannot be read, where listing shows that already.
  ZipMember place;      ///< Where its bytes are in an archive. A tar file has no checksum or packed size.
  uint64_t page = 0;    ///< Its number, from 1, in a TIFF file of several pages.
  uint64_t page_offset = 0;
};

/// Entries, each stored as its difference from the one before: some 25 bytes for an image.
class Listing {
 public:
  void add(const Entry& entry);
  size_t size() const { return size_; }
  Entry operator[](size_t index) const;
  void for_each(const std::function<void(Entry&)>& visit) const;
  /// The same entries always give the same bytes.
  std::string_view bytes() const { return bytes_; }

  /// A listing that was sent cannot be added to.
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& bytes_& restarts_& size_;
  }

 private:
  /// Every so many entries, one is stored whole.
  static constexpr size_t kRun = 16;

  std::string bytes_;
  std::vector<uint64_t> restarts_;
  size_t size_ = 0;
  Entry last_;
};

}  // namespace hfm
