#include "hfm/annd/share.h"

#include <algorithm>

#include "hfm/data/vector_source.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kPointBlockBytes = size_t{8} << 20;

/// One rank's rows as they are stored in the input, in a fixed number of blocks.
class BlockReader {
 public:
  /// With `keep`, each block is read only once, until it is released.
  BlockReader(const Context& context, const Points& points, std::span<const size_t> indices, size_t blocks, bool keep)
      : context_(context), points_(points), keep_(keep), indices_(blocks), buffers_(keep ? blocks : 1) {
    const size_t rows = round_up(divide_up(indices.size(), blocks), size_t{16});
    for (size_t i = 0; i < indices.size(); ++i) indices_[i / rows].push_back(indices[i]);
    progress_.emplace(context, "reading points", indices.size());
  }

  Rows read(size_t block) {
    context_.stop_if_cancelled();
    Buffer<uint8_t>& buffer = buffers_[keep_ ? block : 0];
    std::vector<size_t>& indices = indices_[block];
    const bool first_time = block == blocks_read_;
    Rows rows{nullptr, points_.element(), indices.size(), points_.dimensions()};
    if (!indices.empty() && (first_time || !keep_)) {
      buffer.resize(rows.count * rows.row_bytes());
      for (Unreadable& image : points_.read(indices, buffer.data())) {
        indices.erase(std::ranges::lower_bound(indices, image.index));
        unreadable_.push_back(std::move(image));
      }
    }
    if (first_time) progress_->advance(rows.count);
    rows.count = indices.size();
    rows.data = buffer.data();
    if (first_time) check(rows, indices);
    return rows;
  }

  void release(size_t block) {
    if (keep_) buffers_[block] = {};
  }
  /// Those of the block's rows, once it has been read.
  const std::vector<size_t>& indices(size_t block) const { return indices_[block]; }
  const std::vector<Unreadable>& unreadable() const { return unreadable_; }

 private:
  void check(const Rows& rows, std::span<const size_t> indices) {
    require_finite(points_.source(), indices, rows);
    if (++blocks_read_ == indices_.size()) progress_.reset();
  }

  const Context& context_;
  const Points& points_;
  bool keep_;
  std::vector<std::vector<size_t>> indices_;
  std::vector<Buffer<uint8_t>> buffers_;
  size_t blocks_read_ = 0;
  std::vector<Unreadable> unreadable_;
  std::optional<Progress> progress_;
};

}  // namespace

PointShare::PointShare(const Context& team, const Points& points, const std::vector<size_t>& labelled,
                       const AnndSettings& settings)
    : team_(team), rank_(size_t(team.group.rank())), dimensions_(points.dimensions()) {
  const Range mine = team.group.share(labelled.size());
  const size_t largest_share = divide_up(labelled.size(), size_t(team.group.size()));
  const size_t block_rows = std::max(kPointBlockBytes / (dimensions_ * element_bytes(points.element())), size_t{512});
  const size_t blocks = divide_up(largest_share, block_rows);
  const auto require_room = [&](Element element) {
    require_memory(double(largest_share) * double(dimensions_ * element_bytes(element)),
                   fmt::format("a share of {} points of {}", largest_share, points.name()),
                   "run on more nodes, or with a model that gives fewer features");
  };
  // Numbers are cheap to read again, but images are not.
  const bool keep = points.images() != nullptr && !PointSpace::takes_as_is(points.element(), settings);
  team.group.together([&] { require_room(keep ? points.element() : Element::uint8); });

  BlockReader reader(team, points, std::span(labelled).subspan(mine.begin, mine.size()), blocks, keep);
  space_.emplace(team.group, points.name(), points.element(), dimensions_, settings, [&](const auto& take) {
    for (size_t block = 0; block < blocks; ++block) take(reader.read(block));
  });
  std::vector<size_t> counts;
  team.group.together([&] {
    require_room(space_->element());
    for (size_t block = 0; block < blocks; ++block) {
      blocks_.push_back(space_->pack(reader.read(block), [&](size_t row) {
        refuse("{}: point {} is all zeros, so it has no cosine with any other", points.name(),
               points.id(reader.indices(block)[row]));
      }));
      counts.push_back(blocks_.back().count());
      reader.release(block);
    }
  });

  size_t place = 0;
  for (const auto& [each_counts, each_unreadable] : all_gather(team.group, std::pair(counts, reader.unreadable()))) {
    starts_.push_back({place});
    for (const size_t count : each_counts) starts_.back().push_back(place += count);
    unreadable_.insert(unreadable_.end(), each_unreadable.begin(), each_unreadable.end());
  }
  std::ranges::copy_if(labelled, std::back_inserter(indices_), [&](size_t index) {
    return !std::ranges::binary_search(unreadable_, index, {}, &Unreadable::index);
  });
}

void PointShare::unpack(size_t place, uint8_t* out) const {
  const std::vector<size_t>& starts = starts_[rank_];
  const auto block = size_t(std::ranges::upper_bound(starts, place) - starts.begin() - 1);
  blocks_[block].unpack(place - starts[block], out);
}

void PointShare::circulate(const std::function<void(const PackedRows&, size_t)>& visit) const {
  const size_t ranks = starts_.size();
  // Agreeing on errors makes the ranks wait for each other, so a rank that fails passes blocks on for a little longer.
  constexpr size_t kBlocksBetweenChecks = 16;
  Failure failure;
  const auto check = [&] {
    failure.raise();
    team_.stop_if_cancelled();
  };
  PackedRows foreign;
  for (size_t turn = 0; turn < ranks * blocks_.size(); ++turn) {
    const size_t step = turn / blocks_.size();
    const size_t block = turn % blocks_.size();
    const size_t from = (rank_ + ranks - step) % ranks;
    if (step > 0) {
      foreign.reshape(space_->element(), starts_[from][block + 1] - starts_[from][block], dimensions_);
      team_.group.exchange(int((rank_ + step) % ranks), blocks_[block].bytes(), int(from), foreign.bytes());
    }
    try {
      if (!failure) visit(step == 0 ? blocks_[block] : foreign, starts_[from][block]);
    } catch (...) {
      failure = Failure::current();
    }
    if ((turn + 1) % kBlocksBetweenChecks == 0) team_.group.together(check);
  }
  team_.group.together([&] { failure.raise(); });
}

}  // namespace hfm
