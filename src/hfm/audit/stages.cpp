#include "hfm/audit/stages.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "hfm/base/digest.h"
#include "hfm/parallel/messages.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

class StageCheckpoint final : public Checkpoint {
 public:
  StageCheckpoint(std::shared_ptr<Checkpoint> whole, size_t stage)
      : whole_(std::move(whole)), first_(stage * kPiecesInStage) {}

  std::string name() const override { return whole_->name(); }
  std::optional<std::string> load(size_t piece) const override { return whole_->load(first_ + piece); }
  void save(size_t piece, std::string_view bytes) override { whole_->save(first_ + piece, bytes); }

 private:
  static constexpr size_t kPiecesInStage = 100'000'000;

  std::shared_ptr<Checkpoint> whole_;
  size_t first_;
};

}  // namespace

SideOutputs Stages::next() {
  ++count_;
  return {side_.checkpoint ? std::make_shared<StageCheckpoint>(side_.checkpoint, count_) : nullptr, side_.key};
}

void Stages::read(const std::string& title, const Source& source, const RowReader& reader, ItemRows& rows) {
  const size_t row_bytes = rows.rows().row_bytes(), before = rows.bytes.size();
  context_.group.together([&] {
    const size_t bytes = before + source.size() * row_bytes;
    require_memory(double(bytes), fmt::format("comparing the items of {}", source.name()), "take a part of them");
    rows.bytes.reserve(bytes);
  });
  ImagePass pass{.title = title, .piece_size = images_in_piece(source, row_bytes), .side = next()};
  pass.side.list_unreadable = [&](const Source& /*source*/, const std::vector<Unreadable>& unreadable) {
    rows.unreadable = unreadable;
  };
  pass.compute = [&](const Piece& piece, std::vector<Unreadable>& unreadable) {
    std::string bytes(piece.items.size() * row_bytes, '\0');
    unreadable = reader(indices_in(piece.items), reinterpret_cast<uint8_t*>(bytes.data()));
    bytes.resize(bytes.size() - unreadable.size() * row_bytes);
    return bytes;
  };
  pass.collect = [&](const Piece& /*piece*/, const std::vector<size_t>& readable, const std::string& bytes) {
    rows.items.insert(rows.items.end(), readable.begin(), readable.end());
    rows.bytes.resize(rows.items.size() * row_bytes);
    std::memcpy(rows.bytes.data() + rows.bytes.size() - bytes.size(), bytes.data(), bytes.size());
  };
  run_image_pass(context_, source, pass);
  broadcast(context_.group, rows.items);
  broadcast(context_.group, rows.unreadable);
  rows.bytes.resize(rows.items.size() * row_bytes);
  context_.group.broadcast(rows.bytes.data() + before, rows.bytes.size() - before, 0);
  // An image may be readable again when the work resumes, and later stages then have other rows.
  side_.key = Digest().add(side_.key).add(rows.items.data(), rows.items.size() * sizeof(size_t)).hex();
}

std::string Stages::run_bytes(const std::string& title, size_t items, size_t piece_size,
                              const std::function<std::string(Range)>& compute) {
  const SideOutputs side = next();
  std::string all;
  run_pieces(context_, {.title = title,
                        .items = items,
                        .piece_size = piece_size,
                        .compute = [&](const Piece& piece, const Context& /*team*/) { return compute(piece.items); },
                        .collect = [&](const Piece& /*piece*/, const std::string& bytes) { all += bytes; },
                        .checkpoint = side.checkpoint,
                        .key = side.key});
  context_.group.broadcast(all);
  return all;
}

std::vector<size_t> indices_in(Range range) {
  std::vector<size_t> indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return indices;
}

std::vector<size_t> spread_indices(size_t most, size_t count) {
  std::vector<size_t> indices = indices_in({0, std::min(most, count)});
  for (size_t& index : indices) index = index * count / indices.size();
  return indices;
}

size_t queries_in_piece(size_t queries) {
  constexpr size_t kStep = 4 * Tile::kMostRows;
  return std::clamp(round_up(queries / 32, kStep), kStep, 8 * kStep);
}

}  // namespace hfm
