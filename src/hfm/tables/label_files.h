#pragma once

#include <string>
#include <vector>

#include "hfm/data/name_matcher.h"
#include "hfm/files/files.h"
#include "hfm/parallel/context.h"
#include "hfm/tables/label_table.h"

namespace hfm {

/// The images or rows of a source.
struct ItemsToLabel {
  std::string source;  ///< Its name.
  size_t count = 0;
  IdOf id_of;  ///< Empty if they have only their numbers.

  std::string id(size_t item) const { return id_of ? id_of(item) : std::to_string(item); }
};

struct ItemLabels {
  std::vector<std::string> labels;  ///< One for each item; empty where it has none.
  std::vector<std::string> groups;  ///< Likewise, if the file has a column of them.
  bool is_in_order = true;          ///< False if they were joined by name.
};

/// The labels in an array (numbers, one-hot rows or text) or a text file. A table that names the items is joined by
/// those names, and may cover a part of them. Any other file must have a label for each, in their order.
ItemLabels read_labels(const Context& context, const Path& path, const ItemsToLabel& items,
                       const ColumnChoice& choice = {});

}  // namespace hfm
