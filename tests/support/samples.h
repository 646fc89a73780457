#pragma once

#include <zlib.h>

#include <string>
#include <utility>
#include <vector>

#include "hfm/archives/tar.h"
#include "hfm/arrays/zip.h"
#include "hfm/base/random.h"
#include "hfm/codecs/codecs.h"
#include "hfm/data/source.h"
#include "support/testing.h"

namespace hfm {

using Members = std::vector<std::pair<std::string, std::string>>;

inline Image noise_image(Shape shape, uint64_t item = 0) {
  Image image(shape);
  Random random(1, "noise", item);
  for (uint8_t& pixel : image.pixels) pixel = uint8_t(random.bits());
  return image;
}

/// A small PNG file whose pixels all have one value.
inline std::string flat_png(int value) {
  Image image({1, 4, 4});
  image.pixels.assign(image.pixels.size(), uint8_t(value));
  return encode_png(image);
}

inline void write_tar(const Path& path, const Members& members) {
  TarWriter tar(path);
  for (const auto& [name, bytes] : members) tar.add(name, bytes);
  tar.commit();
}

inline void write_zip(const Path& path, const Members& members) {
  AtomicFile file(path);
  ZipWriter zip(file.sink());
  for (const auto& [name, bytes] : members) zip.add(name, {bytes});
  zip.finish();
  file.commit();
}

inline void write_folder(const Path& path, const Members& members) {
  for (const auto& [name, bytes] : members) {
    AtomicFile file(path / name);
    file.write(bytes);
    file.commit_unsynced();
  }
}

/// Adds one gzip stream to the end of a file.
inline void append_gzip(const Path& path, std::string_view bytes) {
  gzFile file = gzopen(path.c_str(), "ab1");
  gzwrite(file, bytes.data(), unsigned(bytes.size()));
  gzclose(file);
}

}  // namespace hfm
