#pragma once

#include <span>
#include <string>
#include <vector>

#include "hfm/data/source.h"
#include "hfm/kernels/products.h"

namespace hfm {

/// The sets of items that no split may divide: those with one group name, equal ones, and near copies within a class.
/// A near copy with another label cannot flatter an estimate, and leaving those out divides the cost by the classes.
struct Groups {
  std::vector<size_t> of_item;  ///< Groups are numbered in the order of their first members.
  size_t count = 0;
  size_t copies = 0;  ///< How many more groups there would be by names alone.

  /// Each group's items, rising.
  std::vector<std::vector<size_t>> members() const;
};

/// The images may be of any sizes. `classes` and `names` are empty, or have an entry for each. An empty name is none.
Groups group_images(std::span<const Image> images, std::span<const int> classes,
                    std::span<const std::string> names = {});
/// Vectors are copies only if they are equal.
Groups group_vectors(const Rows& rows, std::span<const std::string> names = {});
/// For copies that were found elsewhere: each link joins two of the items.
Groups linked_groups(size_t items, std::span<const std::pair<size_t, size_t>> links,
                     std::span<const std::string> names = {});

/// The source's group names at `indices`.
std::vector<std::string> group_names(const Source& source, std::span<const size_t> indices);
/// By the source's group names alone.
Groups named_groups(const Source& source);
/// Reads all of a source of images or vectors. An unreadable image is a copy of none. Collective.
Groups group_source(const Context& context, const Source& source, const InputSettings& input);

}  // namespace hfm
