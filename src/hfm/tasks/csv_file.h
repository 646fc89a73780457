#pragma once

#include <string>
#include <utility>
#include <vector>

#include "hfm/files/files.h"
#include "hfm/tables/csv.h"

namespace hfm {

/// A table that is written row by row, and appears once it is committed.
class CsvFile {
 public:
  CsvFile(const Path& path, const std::vector<std::string>& header) : file_(path), pending_(csv_row(header)) {}

  void add(const std::vector<std::string>& cells) {
    constexpr size_t kWriteAt = 1 << 20;
    pending_ += csv_row(cells);
    if (pending_.size() > kWriteAt) file_.write(std::exchange(pending_, {}));
  }

  void commit() {
    file_.write(pending_);
    file_.commit();
  }

 private:
  AtomicFile file_;
  std::string pending_;
};

}  // namespace hfm
