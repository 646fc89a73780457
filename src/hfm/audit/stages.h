#pragma once

// Work in several stages, each of which the ranks divide, save and resume, and whose result every rank gets.

#include <functional>
#include <string>
#include <vector>

#include "hfm/base/text.h"
#include "hfm/data/image_pass.h"
#include "hfm/kernels/products.h"

namespace hfm {

/// Some items of a source as rows of one length.
struct ItemRows {
  Element element = Element::uint8;
  size_t length = 0;
  Buffer<uint8_t> bytes;
  std::vector<size_t> items;  ///< Each row's place in its source.
  std::vector<Unreadable> unreadable;

  Rows rows() const { return {bytes.data(), element, items.size(), length}; }
};

/// Writes a row for each readable item at `indices`, and returns the others.
using RowReader = std::function<std::vector<Unreadable>(std::span<const size_t> indices, uint8_t* out)>;

/// Gives each stage its own part of one checkpoint. All of it is collective, and stages must come in a fixed order.
class Stages {
 public:
  Stages(const Context& context, SideOutputs side) : context_(context), side_(std::move(side)) {}

  const Context& context() const { return context_; }
  /// For a stage that runs its own pieces. It lists no unreadable images.
  SideOutputs next();

  /// Adds to `rows` those of a source's items.
  void read(const std::string& title, const Source& source, const RowReader& reader, ItemRows& rows);

  /// What `compute` gives for each piece of `items`, one after the other.
  template <class Plain>
  std::vector<Plain> run(const std::string& title, size_t items, size_t piece_size,
                         const std::function<std::vector<Plain>(Range)>& compute) {
    const std::string bytes = run_bytes(title, items, piece_size, [&](Range range) {
      const std::vector<Plain> some = compute(range);
      return std::string(as_bytes(some.data(), some.size() * sizeof(Plain)));
    });
    std::vector<Plain> all(bytes.size() / sizeof(Plain));
    std::ranges::copy(bytes, reinterpret_cast<char*>(all.data()));
    return all;
  }

 private:
  std::string run_bytes(const std::string& title, size_t items, size_t piece_size,
                        const std::function<std::string(Range)>& compute);

  const Context& context_;
  SideOutputs side_;
  size_t count_ = 0;
};

std::vector<size_t> indices_in(Range range);
/// Up to `most` of the numbers below `count`, evenly spread.
std::vector<size_t> spread_indices(size_t most, size_t count);
/// Queries in a piece of a search: enough for the threads' bands, and enough pieces for many ranks.
size_t queries_in_piece(size_t queries);

}  // namespace hfm
