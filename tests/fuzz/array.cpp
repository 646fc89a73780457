// .npy and IDX files, as numbers, labels and images. It runs once with the seeds of each format.

#include <algorithm>

#include "fuzzing.h"
#include "io/array_file.h"
#include "io/labels.h"
#include "io/source.h"

void hfm::fuzz(std::string_view bytes) {
  const Path path = fuzz_file(bytes);
  const ArrayFile file(path);
  const Range rows{file.rows() / 2, std::min(file.rows(), file.rows() / 2 + 4)};
  may_refuse([&] {
    std::vector<double> values(rows.size() * file.row_values());
    file.read(rows, values.data());
  });
  may_refuse([&] { read_labels(path, file.rows(), "images"); });
  open_source(Group(), {.paths = {path}})->read_batch(rows, {.width = 4, .height = 3});
}
