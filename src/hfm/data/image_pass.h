#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "hfm/arrays/array.h"
#include "hfm/data/source.h"
#include "hfm/parallel/pieces.h"

namespace hfm {

/// How many images of a source were read.
struct ImageCount {
  size_t images = 0, unreadable = 0;
  /// `images` and `unreadable`, to which a result adds its own measures.
  nlohmann::ordered_json measures() const;
};

/// Where a call keeps what comes about beside its result. Rank 0 alone uses it, and all of it is optional.
struct SideOutputs {
  std::shared_ptr<Checkpoint> checkpoint;
  std::string key;  ///< What the results depend on, as in PieceWork.
  /// It is handed all the images that could not be read, even if there are none.
  std::function<void(const Source&, const std::vector<Unreadable>&)> list_unreadable;
};

/// Names the first few unreadable images, lists all, and refuses more than the source allows. Where only some images
/// were tried, `attempted` is their number, and the share is theirs. For one rank.
ImageCount account_for_unreadable(const Context& context, const Source& source,
                                  const std::vector<Unreadable>& unreadable, const SideOutputs& side,
                                  size_t attempted = SIZE_MAX);

/// Images in a piece: enough pieces for many ranks, of no more than about 32 MB each.
size_t images_in_piece(const Source& source, size_t bytes_per_image);

/// One pass over all the images of a source. The fields are as in PieceWork.
struct ImagePass {
  std::string title;
  size_t piece_size = 1024;
  /// It adds the images that it could not read to `unreadable`.
  std::function<std::string(const Piece&, std::vector<Unreadable>& unreadable)> compute;
  /// `readable` has the indices of the piece's other images.
  std::function<void(const Piece&, const std::vector<size_t>& readable, std::string result)> collect;
  SideOutputs side;
  std::function<bool(const Piece&, const std::string& result)> still_good;
};

/// Runs the pieces, and ends early once too many images are unreadable. Collective; every rank gets the count.
ImageCount run_image_pass(const Context& context, const Source& source, const ImagePass& pass);

/// A list of unreadable images as one line of text, and back.
std::string unreadable_line(const std::vector<Unreadable>& unreadable);
std::vector<Unreadable> parse_unreadable(std::string_view line);
/// The same, as a member of a stage's result.
void put_unreadable(Bundle& bundle, const std::vector<Unreadable>& unreadable);
std::vector<Unreadable> unreadable_in(const Bundle& bundle);

}  // namespace hfm
