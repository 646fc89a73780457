#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/files.h"

namespace hfm {

/// The labels in an IDX, `.npy` (numbers, one-hot rows or text) or text file; empty where a row has none.
/// A text file has one on each line, or is a table with a column named `column` (by default "label").
/// Refuses a file that does not have one for each of the `rows` of `source`, which is named in the message.
/// Where rows have paths, a table that names them in another column is joined by those names and not by its order.
std::vector<std::string> read_labels(const Path& path, size_t rows, const std::string& source,
                                     const std::string& column = "",
                                     const std::function<std::string(size_t)>& path_of = {});

}  // namespace hfm
