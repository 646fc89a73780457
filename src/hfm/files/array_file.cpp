#include "hfm/files/array_file.h"

#include <memory>

#include "hfm/files/byte_file.h"

namespace hfm {

bool is_array_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && looks_like_array(ByteFile(path).head(8));
}

ArrayReader open_array(const Path& path) {
  const auto file = std::make_shared<const ByteFile>(path);
  ArrayLayout layout = naming(path, [&] { return ArrayLayout::parse(file->head(ArrayLayout::kHeadBytes)); });
  const uint64_t size = layout.offset + layout.rows() * layout.row_bytes();
  if (!file->may_hold(size)) {
    refuse("{}: the file is cut short: its header promises {} bytes", path.string(), size);
  }
  const auto fetch = [file, size](uint64_t offset, void* out, size_t count) {
    file->read(offset, out, count);
    char beyond = 0;  // A checksum is tested only on reading past the end.
    if (file->compressed() && offset + count == size) file->read_some(size, &beyond, 1);
  };
  return {path.string(), std::move(layout), {size, fetch}};
}

}  // namespace hfm
