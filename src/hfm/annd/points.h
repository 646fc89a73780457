#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hfm/data/number_table.h"
#include "hfm/data/source.h"
#include "hfm/kernels/products.h"
#include "hfm/network/network.h"

namespace hfm {

/// Labelled points of any origin. Any rank can read any part of them.
class Points {
 public:
  Points() = default;
  Points(const Points&) = delete;
  Points& operator=(const Points&) = delete;
  virtual ~Points() = default;

  /// As the user named them, for messages.
  virtual std::string name() const = 0;
  virtual size_t size() const = 0;
  virtual size_t dimensions() const = 0;
  /// The type in which `read` gives them.
  virtual Element element() const = 0;
  virtual std::string id(size_t index) const { return std::to_string(index); }
  /// Empty for an unlabelled point, which ANND leaves out.
  virtual std::string label(size_t index) const = 0;
  /// Changes whenever the points, their order, ids or labels do. It is the same on every rank.
  virtual std::string fingerprint() const = 0;
  /// The images behind the points, if there are any.
  virtual const Source* images() const { return nullptr; }
  /// How those are read.
  virtual InputSettings input() const { return {}; }

  /// Writes the rows at `indices`, which rise, one after the other. Returns the images that it could not read, which
  /// get no row. It uses this rank's threads.
  virtual std::vector<Unreadable> read(std::span<const size_t> indices, uint8_t* out) const = 0;
};

using SharedPoints = std::shared_ptr<const Points>;

/// Points in memory, such as a toy set.
SharedPoints table_points(std::string name, NumberTable table);
/// A network's activities at `layer`, where 0 is the pixels fitted to `input`.
SharedPoints layer_points(SharedSource source, const InputSettings& input, const Network& network, int layer);
/// The pixels as they are, in colour if any labelled image is. Images of mixed sizes are fitted to about 64×64.
/// Collective.
SharedPoints pixel_points(const Context& context, SharedSource source);

}  // namespace hfm
