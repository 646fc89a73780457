// Text files, as numeric tables.

#include "hfm/tables/table.h"

#include "fuzzing.h"

void hfm::fuzz(std::string_view bytes) {
  const Path path = fuzz_file(bytes);
  may_refuse([&] { read_table({}, path, {.label_column = "2", .ignored_columns = {"x"}}); });
  may_refuse([&] { read_table({}, path, {.takes_labels = false}); });
  const NumberTable table = read_table({}, path, {});
  if (table.labels.size() != table.rows()) std::abort();
  table_csv(table);
}
