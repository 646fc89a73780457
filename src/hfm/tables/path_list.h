#pragma once

#include <functional>
#include <string>

#include "hfm/tables/label_table.h"

namespace hfm {

/// Whether a table names image files, and has no numbers beside them but its labels.
bool is_path_list(const Path& path);

struct ListedPath {
  std::string path, label, group;
};

struct ListOptions {
  ColumnChoice columns;
  bool takes_labels = true;
};

/// Calls `visit` for each row of a list of images. Returns whether the user or a heading calls its labels so, or it has
/// no header to do that.
bool read_path_list(const Context& context, const Path& path, const ListOptions& options,
                    const std::function<void(ListedPath)>& visit);

}  // namespace hfm
