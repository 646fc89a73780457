#pragma once

// What the kinds of source share.

#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "hfm/data/source.h"
#include "hfm/image/raster.h"

namespace hfm {

/// Hands images to a visitor from several threads, and keeps the reasons why others could not be read.
class Delivery {
 public:
  Delivery(std::span<const size_t> indices, const Source::Visitor& visit) : indices_(indices), visit_(visit) {}

  /// Only a refusal by `read` makes the image unreadable. The visitor's errors pass.
  void deliver(size_t place, const std::function<Image()>& read);
  /// In the order of their places.
  std::vector<Unreadable> unreadable();

 private:
  std::span<const size_t> indices_;
  const Source::Visitor& visit_;
  std::mutex guard_;
  std::vector<Unreadable> by_place_;
};

}  // namespace hfm
