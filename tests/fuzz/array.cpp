// .npy, .npz and IDX files, as numbers, labels and images. It runs once with the seeds of each format.

#include <algorithm>

#include "fuzzing.h"
#include "hfm/data/source.h"
#include "hfm/files/array_file.h"
#include "hfm/sources/open_source.h"
#include "hfm/tables/label_files.h"

void hfm::fuzz(std::string_view bytes) {
  const Path path = fuzz_file(bytes);
  may_refuse([&] { open_array(path, ArrayUse::labels); });
  const ArrayReader file = open_array(path);
  const Range rows{file.rows() / 2, std::min(file.rows(), file.rows() / 2 + 4)};
  may_refuse([&] {
    std::vector<double> values(rows.size() * file.row_values());
    file.read(rows, values.data());
  });
  may_refuse([&] { read_labels({}, path, {"images", file.rows()}); });
  if (is_array_file(path)) open_source(Context(), {.paths = {path}})->read_batch(rows, {.width = 4, .height = 3});
}
