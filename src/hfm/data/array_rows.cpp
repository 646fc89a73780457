#include "hfm/data/array_rows.h"

#include <utility>

#include "hfm/data/labels.h"
#include "hfm/parallel/threads.h"

namespace hfm {

RowFacts checked_facts(const Source& source, RowFacts rows) {
  for (const auto& [list, what] :
       {std::pair(&rows.labels, "labels"), std::pair(&rows.groups, "groups"), std::pair(&rows.ids, "ids")}) {
    if (!list->empty() && list->size() != source.size())
      refuse("{}: {} rows, but {} {}", source.name(), source.size(), list->size(), what);
  }
  for (std::string& label : rows.labels) label = typed_label(std::move(label));
  return rows;
}

Digest digest_of_facts(const std::string& stamp, const RowFacts& rows) {
  Digest digest;
  digest.add(stamp);
  for (const auto* list : {&rows.labels, &rows.groups, &rows.ids}) {
    digest.add(list->size());
    for (const std::string& text : *list) digest.add(text);
  }
  return digest;
}

ArrayRows::ArrayRows(ArrayReader array, RowFacts rows)
    : array_(std::move(array)), rows_(checked_facts(*this, std::move(rows))) {}

std::string ArrayRows::fingerprint() const {
  std::call_once(digested_, [this] {
    digest_ = digest_of_facts(rows_.stamp.empty() ? array_.fingerprint() : rows_.stamp, rows_);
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
