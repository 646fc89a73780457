// Text files, as numeric tables and as labels.

#include "hfm/tables/table.h"

#include "fuzzing.h"
#include "hfm/tables/label_files.h"

void hfm::fuzz(std::string_view bytes) {
  const Path path = fuzz_file(bytes);
  may_refuse([&] { read_labels({}, path, 4, "images"); });
  may_refuse([&] { read_table({}, path, {.label_column = "2", .ignored_columns = {"x"}}); });
  may_refuse([&] { read_table({}, path, {.labels = path}); });
  const NumberTable table = read_table({}, path, {});
  if (table.labels.size() != table.rows()) std::abort();
  table_csv(table);
}
