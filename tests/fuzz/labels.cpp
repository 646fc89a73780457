// Text files, as labels and as lists of images.

#include <array>

#include "fuzzing.h"
#include "hfm/tables/label_files.h"
#include "hfm/tables/path_list.h"

void hfm::fuzz(std::string_view bytes) {
  const Path path = fuzz_file(bytes);
  const std::array<std::string, 4> ids{"a/1.png", "b/1.png", "007.jpg", "cat.3.tif"};
  for (const IdOf& id_of : {IdOf([&](size_t item) { return ids.at(item); }), IdOf()}) {
    for (const ColumnChoice& choice : {ColumnChoice(), ColumnChoice{"1", "2"}}) {
      may_refuse([&] {
        if (read_labels({}, path, {"images", ids.size(), id_of}, choice).labels.size() != ids.size()) std::abort();
      });
    }
  }
  is_path_list(path);
  read_path_list({}, path, {}, [](const ListedPath& row) {
    if (row.path.empty()) std::abort();
  });
}
