#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hfm/files/files.h"
#include "hfm/parallel/context.h"

namespace hfm {

using IdOf = std::function<std::string(size_t row)>;

/// The labels in an IDX, `.npy` (numbers, one-hot rows or text) or text file; empty where a row has none.
/// A text file has one on each line, or is a table with a column named `column` (by default "label").
/// Refuses a file that does not have one for each of the `rows` of `source`, which is named in the message.
/// Where rows have ids, a table that names them in another column is joined by those names and not by its order.
/// One that names most of them, but not all, is refused.
std::vector<std::string> read_labels(const Context& context, const Path& path, size_t rows, const std::string& source,
                                     const std::string& column = "", const IdOf& id_of = {});

/// Whether these only count up from 0 or 1.
bool counts_rows(const std::vector<std::string>& ids);
/// Whether a column's name is empty, or what pandas calls an unnamed index once it has read it.
bool is_unnamed(const std::string& column);

}  // namespace hfm
