#include "hfm/data/file_names.h"

#include <algorithm>
#include <unordered_map>

#include "hfm/base/text.h"

namespace hfm {
namespace {

/// These count as images, so that their files are named as unreadable and not passed over.
constexpr std::string_view kUnreadExtensions =
    "heic heif avif jp2 j2k jxl psd exr dcm fits tga pcx qoi svg cr2 cr3 nef arw dng orf raf rw2";

std::unordered_map<std::string_view, NameKind> known_extensions() {
  constexpr std::string_view kImages = "png jpg jpeg jpe jfif tif tiff webp gif bmp dib pbm pgm ppm pnm";
  constexpr std::string_view kSidecars =
      "txt md rst json jsonl xml xmp yaml yml toml csv tsv cls html pdf ini db log aae thm ico py sh ipynb npy npz hfm";
  constexpr std::string_view kArchives = "tar tgz tbz tbz2 txz tzst zip";
  std::unordered_map<std::string_view, NameKind> kinds;
  for (const std::string_view ending : split_at(kImages, ' ')) kinds[ending] = NameKind::image;
  for (const std::string_view ending : split_at(kUnreadExtensions, ' ')) kinds[ending] = NameKind::image;
  for (const std::string_view ending : split_at(kSidecars, ' ')) kinds[ending] = NameKind::sidecar;
  for (const std::string_view ending : split_at(kArchives, ' ')) kinds[ending] = NameKind::archive;
  return kinds;
}

}  // namespace

std::vector<std::string_view> split_at(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

NameKind kind_of_name(std::string_view path) {
  static const auto kinds = known_extensions();
  const std::string extension = extension_of(path);
  if (const auto found = kinds.find(extension); found != kinds.end()) return found->second;
  return unpacked_extension_of(path) == "tar" ? NameKind::archive : NameKind::unknown;
}

std::string unpacked_extension_of(std::string_view path) {
  const std::string last = extension_of(path);
  const bool packed = last == "gz" || last == "bz2" || last == "xz" || last == "zst";
  return packed ? extension_of(path.substr(0, path.size() - last.size() - 1)) : last;
}

bool is_unread_extension(std::string_view path) {
  static const auto endings = split_at(kUnreadExtensions, ' ');
  return std::ranges::find(endings, extension_of(path)) != endings.end();
}

std::string extension_of(std::string_view path) {
  const size_t dot = path.find_last_of("./");
  return dot == std::string_view::npos || path[dot] == '/' ? "" : lower_case(path.substr(dot + 1));
}

}  // namespace hfm
