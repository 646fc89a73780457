// tar, tar.gz and zip files, listed and read.

#include <algorithm>

#include "fuzzing.h"
#include "hfm/data/source.h"
#include "hfm/sources/open_source.h"

namespace {

/// Mends the checksums of tar headers, so that changes reach the fields.
void mend_tar(std::string& tar) {
  for (size_t at = 0; at + 512 <= tar.size(); at += 512) {
    if (tar.compare(at + 257, 5, "ustar") != 0) continue;
    tar.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (size_t i = 0; i < 512; ++i) sum += uint8_t(tar[at + i]);
    tar.replace(at + 148, 6, fmt::format("{:06o}", sum));
  }
}

}  // namespace

void hfm::fuzz(std::string_view bytes) {
  std::string file(bytes);
  mend_tar(file);
  // The column that cannot exist keeps other bytes from being taken for a list of files on this machine.
  const SharedSource source = open_source(Context(), {.paths = {fuzz_file(file)}, .path_column = "\n"});
  classes_of(*source);
  source->id(source->size() - 1);
  source->read_batch(Range{0, std::min<size_t>(source->size(), 8)}, {.width = 2, .height = 2});
}
