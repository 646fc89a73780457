#include "hfm/audit/similar.h"

#include <algorithm>
#include <numeric>

#include "hfm/annd/points.h"
#include "hfm/data/vector_source.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// Calls `work` with a pointer to numbers of that type.
template <class Byte, class Work>
void with_typed(Element element, Byte* bytes, const Work& work) {
  constexpr bool kConst = std::is_const_v<Byte>;
  if (element == Element::float64)
    return work(reinterpret_cast<std::conditional_t<kConst, const double, double>*>(bytes));
  if (element == Element::float32)
    return work(reinterpret_cast<std::conditional_t<kConst, const float, float>*>(bytes));
  work(bytes);
}

/// Some rows, with the memory that holds them unless it is another's.
struct RowBlock {
  Buffer<uint8_t> room;
  Rows rows;
};

/// One side of the search: vectors that are read as they are needed, or the features of images, which are kept.
struct SearchSide {
  SharedSource source;
  ItemRows kept;

  bool is_vectors() const { return source->vectors() != nullptr; }
  size_t size() const { return is_vectors() ? source->size() : kept.items.size(); }
  size_t item(size_t row) const { return is_vectors() ? row : kept.items[row]; }
  size_t length() const { return is_vectors() ? source->vectors()->shape.cells() : kept.length; }
  Element element() const { return is_vectors() ? source->vectors()->element : kept.element; }
  ImageCount count() const { return {size(), source->size() - size()}; }

  RowBlock stored(Range range) const {
    if (!is_vectors()) return {{}, kept.rows().slice(range)};
    constexpr size_t kAtOnce = 1024;
    const size_t row_bytes = source->vectors()->row_bytes();
    RowBlock block{Buffer<uint8_t>(range.size() * row_bytes)};
    block.rows = {block.room.data(), element(), range.size(), length()};
    parallel_for(divide_up(range.size(), kAtOnce), [&](size_t part) {
      const Range rows{part * kAtOnce, std::min(range.size(), (part + 1) * kAtOnce)};
      const std::vector<size_t> indices = indices_in({range.begin + rows.begin, range.begin + rows.end});
      source->read_vectors(indices, &block.room[rows.begin * row_bytes]);
      require_finite(*source, indices, block.rows.slice(rows));
    });
    return block;
  }

  /// In the type of the search, and for the cosine at unit length.
  RowBlock read(Range range, Element wanted, bool cosine) const {
    RowBlock given = stored(range);
    if (element_bytes(wanted) == element_bytes(element()) && !cosine) return given;
    RowBlock block{Buffer<uint8_t>(range.size() * length() * element_bytes(wanted))};
    block.rows = {block.room.data(), wanted, range.size(), length()};
    parallel_for(range.size(), [&](size_t row) {
      with_typed(element(), given.rows.row(row), [&](const auto* in) {
        const auto square = [](double value) { return value * value; };
        const double norm = cosine ? std::sqrt(std::transform_reduce(in, in + length(), 0.0, std::plus(), square)) : 1;
        if (norm == 0) {
          refuse("{}: {} is all zeros, so it has no cosine", source->name(), source->id(item(range.begin + row)));
        }
        with_typed(wanted, &block.room[row * block.rows.row_bytes()], [&, gain = 1 / norm]<class Out>(Out* out) {
          std::transform(in, in + length(), out, [gain](double value) { return Out(value * gain); });
        });
      });
    });
    return block;
  }
};

/// Searches a collection block by block, and keeps as many of the blocks as a moderate memory holds.
class BlockSearch {
 public:
  BlockSearch(const SearchSide& queries, const SearchSide& collection, bool cosine)
      : queries_(queries), collection_(collection), cosine_(cosine) {
    element_ = std::max({queries.element(), collection.element(), cosine ? Element::float32 : Element::uint8});
  }

  std::vector<Shortlist> search(const Context& context, Range range, size_t wanted) {
    constexpr size_t kFewQueries = 8, kSmallBlock = 4 << 20, kBlockBytes = 256 << 20, kMostKept = 8;
    const bool few = queries_.size() <= kFewQueries;
    const RowBlock queries = queries_.read(range, element_, cosine_);
    const size_t block_rows = divide_up(few ? kSmallBlock : kBlockBytes, queries.rows.row_bytes());
    std::vector<Shortlist> lists(range.size(), Shortlist(wanted));
    for (size_t first = 0, number = 0; first < collection_.size(); first += block_rows, ++number) {
      context.stop_if_cancelled();
      if (number < kept_.size()) {
        kept_[number].second.search(queries.rows, lists);
        continue;
      }
      RowBlock block = collection_.read({first, std::min(first + block_rows, collection_.size())}, element_, cosine_);
      if (few) {
        search_directly(block.rows, first, queries.rows, lists);
        continue;
      }
      RowIndex index(block.rows, first);
      index.search(queries.rows, lists);
      if (element_bytes(element_) == 1) block = {};
      if (number < kMostKept && range.size() < queries_.size()) kept_.emplace_back(std::move(block), std::move(index));
    }
    return lists;
  }

 private:
  const SearchSide &queries_, &collection_;
  bool cosine_;
  Element element_;
  std::vector<std::pair<RowBlock, RowIndex>> kept_;
};

void check_comparable(const Source& queries, const Source& collection, const FeatureChoice& features) {
  const VectorFormat *asked = queries.vectors(), *held = collection.vectors();
  if (!features.extractor && (asked == nullptr) != (held == nullptr)) {
    refuse("{} holds images and {} vectors; give the `model` that made the vectors",
           (asked == nullptr ? queries : collection).name(), (asked == nullptr ? collection : queries).name());
  }
  const auto format_of = [&](const VectorFormat* own) {
    if (own != nullptr) return *own;
    if (!features.extractor) return VectorFormat();
    return VectorFormat{.shape = features.extractor->shape(features.layer), .origin = features.origin};
  };
  const VectorFormat one = format_of(asked), other = format_of(held);
  if (one.shape.cells() != other.shape.cells()) {
    refuse("{} gives {} features for each item, but {} gives {}", queries.name(), one.shape.cells(), collection.name(),
           other.shape.cells());
  }
  if (!one.origin.empty() && !other.origin.empty() && one.origin != other.origin) {
    refuse("the features of {} and of {} come from different models or layers", queries.name(), collection.name());
  }
  if (!one.columns.empty() && !other.columns.empty() && one.columns != other.columns) {
    refuse("{} and {} differ in the names or the order of their columns", queries.name(), collection.name());
  }
}

/// Computes the features of the sides that hold images, and returns what the search measures with.
std::string keep_features(Stages& stages, const SimilarOptions& options, SearchSide& queries, SearchSide& collection) {
  if (queries.is_vectors() && collection.is_vectors()) return "the vectors as given";
  const FeatureChoice& features = options.features;
  std::optional<Embedding> embedding;
  if (!features.extractor) embedding.emplace(stages.context(), collection.source, features, options.seed);
  const auto keep = [&](SearchSide& side) {
    if (side.is_vectors()) return;
    if (embedding) return void(embedding->read(stages, side.source, side.kept));
    const Points points(side.source, features.extractor, features.layer);
    side.kept = {points.element(), points.dimensions()};
    stages.read("computing features", *side.source, std::bind_front(&Points::read, &points), side.kept);
  };
  keep(collection);
  if (queries.source->fingerprint() == collection.source->fingerprint()) {
    queries.kept = collection.kept;
  } else {
    keep(queries);
  }
  return embedding ? embedding->description() : features.name;
}

SimilarResult find_similar(const Context& context, SearchSide queries, SearchSide collection,
                           const SimilarOptions& options, const NeighbourSink& sink) {
  if (options.top < 1 || options.top > SimilarOptions::kMostNeighbours) {
    refuse("`top` must be from 1 to {}", SimilarOptions::kMostNeighbours);
  }
  check_comparable(*queries.source, *collection.source, options.features);
  Stages stages(context, options.side);
  const std::string measured_with = keep_features(stages, options, queries, collection);
  context.group.on_root([&] {
    if (options.side.list_unreadable) options.side.list_unreadable(*queries.source, queries.kept.unreadable);
  });

  const bool cosine = options.metric == Metric::cosine;
  const size_t wanted = std::min(options.top + (options.skip_self ? 1 : 0), collection.size());
  BlockSearch search(queries, collection, cosine);
  const SideOutputs side = stages.next();
  PieceWork work{.title = "searching",
                 .items = queries.size(),
                 .piece_size = queries_in_piece(queries.size()),
                 .checkpoint = side.checkpoint,
                 .key = side.key};
  work.compute = [&](const Piece& piece, const Context& team) {
    std::string bytes;
    for (const Shortlist& list : search.search(team, piece.items, wanted)) {
      bytes += as_bytes(list.nearest().data(), wanted * sizeof(Neighbour));
    }
    return bytes;
  };
  work.collect = [&](const Piece& piece, const std::string& bytes) {
    for (size_t place = 0; place < piece.items.size(); ++place) {
      const size_t query = queries.item(piece.items.begin + place);
      std::vector<Neighbour> nearest(wanted);
      std::copy_n(&bytes[place * wanted * sizeof(Neighbour)], wanted * sizeof(Neighbour),
                  reinterpret_cast<char*>(nearest.data()));
      for (auto& [item, distance] : nearest) {
        item = collection.item(item);
        distance = cosine ? distance / 2 : std::sqrt(distance);
      }
      std::erase_if(nearest, [&](const Neighbour& each) {
        return options.skip_self && collection.source->id(each.item) == queries.source->id(query);
      });
      sink(query, std::span(nearest).first(std::min(options.top, nearest.size())));
    }
  };
  run_pieces(context, work);
  return {queries.count(), collection.count(), measured_with};
}

}  // namespace

SimilarResult similar(const Context& context, const SharedSource& queries, const SharedSource& collection,
                      const SimilarOptions& options, const NeighbourSink& sink) {
  return run_in(context, [&] { return find_similar(context, {queries}, {collection}, options, sink); });
}

}  // namespace hfm
