#include "hfm/data/array_rows.h"

#include <utility>

#include "hfm/data/labels.h"
#include "hfm/parallel/threads.h"

namespace hfm {

ArrayRows::ArrayRows(ArrayReader array, RowFacts rows) : array_(std::move(array)), rows_(std::move(rows)) {
  for (const auto& [list, what] :
       {std::pair(&rows_.labels, "labels"), std::pair(&rows_.groups, "groups"), std::pair(&rows_.ids, "ids")}) {
    if (!list->empty() && list->size() != size()) refuse("{}: {} rows, but {} {}", name(), size(), list->size(), what);
  }
  for (std::string& label : rows_.labels) label = typed_label(std::move(label));
}

std::string ArrayRows::fingerprint() const {
  std::call_once(digested_, [this] {
    digest_.add(rows_.stamp.empty() ? array_.fingerprint() : rows_.stamp);
    for (const auto* list : {&rows_.labels, &rows_.groups, &rows_.ids}) {
      digest_.add(list->size());
      for (const std::string& text : *list) digest_.add(text);
    }
  });
  return digest_.hex();
}

void ArrayRows::for_each_run(std::span<const size_t> indices,
                             const std::function<void(size_t place, Range rows)>& work) const {
  const size_t longest = 1 + (size_t{1} << (array_.layout().fortran_order ? 22 : 17)) / array_.layout().row_bytes();
  std::vector<Range> runs;
  for (size_t place = 0; place < indices.size(); ++place) {
    if (place == 0 || indices[place] != indices[place - 1] + 1 || runs.back().size() == longest) {
      runs.push_back({place, place});
    }
    ++runs.back().end;
  }
  parallel_for(runs.size(), [&](size_t run) {
    const size_t first = indices[runs[run].begin];
    work(runs[run].begin, {first, first + runs[run].size()});
  });
}

}  // namespace hfm
