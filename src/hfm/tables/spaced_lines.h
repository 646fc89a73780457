#pragma once

#include "hfm/tables/csv.h"

namespace hfm {

/// Makes columns of lines such as "my cat.jpg 3" and "0017 golden retriever". Returns any other table as it is, such as
/// one of labels that merely hold spaces.
CsvReader split_spaced_lines(CsvReader csv);

}  // namespace hfm
