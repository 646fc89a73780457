#pragma once

// The parts of a source of image files. For this folder only.

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "hfm/codecs/decoders.h"
#include "hfm/files/byte_file.h"
#include "hfm/sources/listing.h"
#include "hfm/sources/open_source.h"

namespace hfm {

/// One folder, archive or list, or a run of single images.
struct Shard {
  std::string path;  ///< The archive, or the folder that the names of files start from.
  bool is_archive = false, is_list = false;
  std::string id_prefix;
  Listing entries;
  uint64_t stamp = 0;  ///< Changes with the images' files.

  bool has_own_labels = false;  ///< From a list or from `.cls` members, and not from folders.
  std::string wrapper;          ///< The folders that hold the folders of all of an archive's images.
  size_t inner_archives = 0;    ///< Archives inside it, which are not opened.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& path& is_archive& is_list& id_prefix& entries& stamp& has_own_labels& wrapper& inner_archives;
  }
};

/// Lists the folders, images and lists among `paths`. Archives only get their path and prefix.
std::vector<Shard> plan_shards(const Context& context, const std::vector<std::string>& paths,
                               const SourceOptions& options);
Shard list_of_files(const std::vector<std::string>& paths, const SourceOptions& options);
void list_archive(Shard& shard, const SourceOptions& options);

/// Where a file of a folder or a list is.
Path file_of(const Shard& shard, const std::string& name);

/// Whether a name is that of a file that may have several pages.
bool may_have_pages(std::string_view name);
/// Where the pages of a TIFF file begin, if it has several. Empty for any other file, and for a damaged one.
std::vector<uint64_t> several_pages(const std::function<ByteRange()>& open);
/// Adds an entry for each of `pages`, or just the one.
void add_pages(Listing& listing, Entry entry, const std::vector<uint64_t>& pages);

/// Decodes the image that `entry` names, reading no more of a TIFF file than its page.
Raster decode_entry(const ByteRange& bytes, const Entry& entry, const InputSettings& input);
Traits traits_of_entry(const ByteRange& bytes, const Entry& entry);

/// An open zip or tar file, for any number of threads.
class ArchiveFile {
 public:
  /// Refuses any other file.
  explicit ArchiveFile(const Path& path);
  static bool looks_like_one(const ByteFile& file);

  const ByteFile& file() const { return file_; }
  bool is_zip() const { return is_zip_; }
  ByteRange member(const ZipMember& place) const;

 private:
  ByteFile file_;
  bool is_zip_;
  // The latest TIFF file that had to be unpacked, for its next page.
  mutable std::mutex guard_;
  mutable std::shared_ptr<const std::string> kept_;
  mutable uint64_t kept_offset_ = 0;
};

}  // namespace hfm
