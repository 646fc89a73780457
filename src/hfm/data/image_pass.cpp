#include "hfm/data/image_pass.h"
#include "hfm/base/json.h"
#include "hfm/parallel/threads.h"

#include <algorithm>
#include <cmath>

namespace hfm {
namespace {

constexpr size_t kNamedUnreadable = 5;

/// A piece's result: a line of JSON with its unreadable images, then what the task made.
struct PieceResult {
  std::vector<Unreadable> unreadable;
  std::string payload;

  std::string bytes() const { return unreadable_line(unreadable) + '\n' + payload; }

  static PieceResult of(std::string_view bytes) {
    const size_t line_end = bytes.find('\n');
    return {parse_unreadable(bytes.substr(0, line_end)), std::string(bytes.substr(line_end + 1))};
  }
};

/// What kept an image from being read may have passed, such as a permission or a network's fault.
bool still_unreadable(const Source& source, const PieceResult& result) {
  std::vector<size_t> indices;
  for (const Unreadable& image : result.unreadable) indices.push_back(image.index);
  const auto ignore = [](size_t /*place*/, const Image& /*image*/) {};
  const InputSettings any_values{.width = 64, .height = 64, .least_levels = 0, .least_kept = 0};
  return indices.empty() || source.read(indices, any_values, ignore).size() == indices.size();
}

void refuse_too_many(const Source& source, const std::vector<Unreadable>& unreadable, size_t attempted) {
  const double allowed = source.max_unreadable() * double(attempted);
  if (double(unreadable.size()) <= allowed + 1e-9 && (unreadable.empty() || unreadable.size() < attempted)) return;
  const Unreadable& first = *std::ranges::min_element(unreadable, {}, &Unreadable::index);
  refuse("{}: {} of {} images could not be read, such as {} ({}){}", source.name(), unreadable.size(), attempted,
         source.id(first.index), first.reason,
         unreadable.size() == attempted
             ? ""
             : fmt::format("; {:.0f} may be left out, or more with a larger `max_unreadable`",
                           std::floor(allowed + 1e-9)));
}

}  // namespace

nlohmann::ordered_json ImageCount::measures() const { return {{"images", images}, {"unreadable", unreadable}}; }

ImageCount account_for_unreadable(const Context& context, const Source& source,
                                  const std::vector<Unreadable>& unreadable, const SideOutputs& side,
                                  size_t attempted) {
  refuse_too_many(source, unreadable, std::min(attempted, source.size()));
  for (size_t i = 0; i < std::min(unreadable.size(), kNamedUnreadable); ++i) {
    context.note(fmt::format("left out {}: {}", source.id(unreadable[i].index), unreadable[i].reason));
  }
  if (unreadable.size() > kNamedUnreadable)
    context.note(fmt::format("and {} more", unreadable.size() - kNamedUnreadable));
  if (side.list_unreadable) side.list_unreadable(source, unreadable);
  return {source.size() - unreadable.size(), unreadable.size()};
}

size_t images_in_piece(const Source& source, size_t bytes_per_image) {
  const size_t most = std::clamp<size_t>((size_t{32} << 20) / std::max<size_t>(bytes_per_image, 1), 1, 2048);
  return std::min(most, std::max<size_t>(64, round_up<size_t>(source.size() / 64, 64)));
}

ImageCount run_image_pass(const Context& context, const Source& source, const ImagePass& pass) {
  std::vector<Unreadable> unreadable;
  const auto tally = [&](const PieceResult& result) {
    unreadable.insert(unreadable.end(), result.unreadable.begin(), result.unreadable.end());
    refuse_too_many(source, unreadable, source.size());
  };
  PieceWork work{.title = pass.title,
                 .items = source.size(),
                 .piece_size = pass.piece_size,
                 .checkpoint = pass.side.checkpoint,
                 .key = pass.side.key};
  work.compute = [&](const Piece& piece, const Context& /*team*/) {
    PieceResult result;
    result.payload = pass.compute(piece, result.unreadable);
    return result.bytes();
  };
  work.still_good = [&](const Piece& piece, const std::string& bytes) {
    const PieceResult result = PieceResult::of(bytes);
    const bool good = (!pass.still_good || pass.still_good(piece, result.payload)) && still_unreadable(source, result);
    if (good) tally(result);
    return good;
  };
  work.finished = [&](const Piece& /*piece*/, const std::string& bytes) { tally(PieceResult::of(bytes)); };
  work.collect = [&](const Piece& piece, const std::string& bytes) {
    PieceResult result = PieceResult::of(bytes);
    std::vector<bool> missing(piece.items.size());
    for (const Unreadable& image : result.unreadable) missing[image.index - piece.items.begin] = true;
    std::vector<size_t> readable;
    for (size_t index = piece.items.begin; index < piece.items.end; ++index) {
      if (!missing[index - piece.items.begin]) readable.push_back(index);
    }
    if (pass.collect) pass.collect(piece, readable, std::move(result.payload));
  };
  run_in(context, [&] { run_pieces(context, work); });

  ImageCount count;
  context.group.on_root([&] {
    std::ranges::sort(unreadable, {}, &Unreadable::index);
    count = account_for_unreadable(context, source, unreadable, pass.side);
  });
  context.group.broadcast(&count, sizeof count, 0);
  return count;
}

std::string unreadable_line(const std::vector<Unreadable>& unreadable) {
  nlohmann::json list = nlohmann::json::array();
  for (const Unreadable& image : unreadable) list.push_back({image.index, image.reason});
  return json_text(list);
}

std::vector<Unreadable> parse_unreadable(std::string_view line) {
  std::vector<Unreadable> unreadable;
  for (const auto& image : nlohmann::json::parse(line)) {
    unreadable.push_back({image.at(0), image.at(1)});
  }
  return unreadable;
}

void put_unreadable(Bundle& bundle, const std::vector<Unreadable>& unreadable) {
  bundle.texts["unreadable.json"] = unreadable_line(unreadable);
}

std::vector<Unreadable> unreadable_in(const Bundle& bundle) {
  return parse_unreadable(bundle.texts.at("unreadable.json"));
}

}  // namespace hfm
