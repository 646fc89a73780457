#pragma once

#include <functional>
#include <mutex>

#include "hfm/data/source.h"

namespace hfm {

/// `rows` with its labels as sources give them. Refuses a list that is not as long as `source`.
RowFacts checked_facts(const Source& source, RowFacts rows);
Digest digest_of_facts(const std::string& stamp, const RowFacts& rows);

/// A source whose items are the rows of an array, be they images or vectors.
class ArrayRows : public Source {
 public:
  ArrayRows(ArrayReader array, RowFacts rows);

  std::string name() const final { return array_.name(); }
  size_t size() const final { return array_.rows(); }
  std::string id(size_t index) const final { return rows_.ids.empty() ? std::to_string(index) : rows_.ids[index]; }
  std::string label(size_t index) const final { return rows_.labels.empty() ? "" : rows_.labels[index]; }
  std::string group(size_t index) const final { return rows_.groups.empty() ? "" : rows_.groups[index]; }
  bool labels_are_folders() const final { return rows_.labels_are_folders; }
  std::string fingerprint() const final;
  double max_unreadable() const final { return rows_.max_unreadable; }

 protected:
  const ArrayReader& array() const { return array_; }
  /// Divides `indices` into runs of neighbouring rows, each worth one read, and gives them to the threads.
  void for_each_run(std::span<const size_t> indices, const std::function<void(size_t place, Range rows)>& work) const;

 private:
  ArrayReader array_;
  RowFacts rows_;
  mutable std::once_flag digested_;
  mutable Digest digest_;
};

}  // namespace hfm
