#include "tasks/annd_points.h"

#include <algorithm>
#include <cmath>

#include "base/digest.h"
#include "base/log.h"

namespace hfm {
namespace {

/// Rows that are in memory, and whatever owns them.
class MemoryPoints : public Points {
 public:
  MemoryPoints(std::string name, std::shared_ptr<const void> owner, const Rows& rows, std::vector<std::string> labels,
               std::vector<std::string> ids = {})
      : name_(std::move(name)),
        owner_(std::move(owner)),
        rows_(rows),
        labels_(std::move(labels)),
        ids_(std::move(ids)) {
    if (labels_.size() != rows.count) refuse("{}: {} rows, but {} labels", name_, rows.count, labels_.size());
  }

  std::string name() const override { return name_; }
  size_t size() const override { return rows_.count; }
  size_t dimensions() const override { return rows_.length; }
  Element element() const override { return rows_.element; }
  std::string id(size_t index) const override { return ids_.empty() ? Points::id(index) : ids_[index]; }
  std::string label(size_t index) const override { return labels_[index]; }

  std::string fingerprint() const override {
    Digest digest;
    digest.add(int(rows_.element)).add(rows_.data, rows_.count * rows_.row_bytes());
    for (size_t index = 0; index < size(); ++index) digest.add(id(index)).add(label(index));
    return digest.hex();
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, uint8_t* out) const override {
    for (const size_t index : indices) out = std::copy_n(rows_.row(index), rows_.row_bytes(), out);
    return {};
  }

 private:
  std::string name_;
  std::shared_ptr<const void> owner_;
  Rows rows_;
  std::vector<std::string> labels_, ids_;
};

class LayerPoints : public Points {
 public:
  LayerPoints(SharedSource source, const InputSettings& input, const Network& network, int layer)
      : source_(std::move(source)), input_(input), network_(network.first(layer)), layer_(layer) {}

  std::string name() const override { return source_->name(); }
  size_t size() const override { return source_->size(); }
  size_t dimensions() const override { return network_.shape(layer_).cells(); }
  Element element() const override { return element_of(network_.encoding(layer_)); }
  std::string id(size_t index) const override { return source_->id(index); }
  std::string label(size_t index) const override { return source_->label(index); }
  const Source* images() const override { return source_.get(); }

  std::string fingerprint() const override {
    Digest digest;
    digest.add(source_->fingerprint()).add(settings_key(input_));
    for (int layer = 1; layer <= layer_; ++layer) digest.add(settings_key(network_.settings(layer)));
    Bundle weights;
    network_.save(weights);
    for (const auto& [array_name, array] : weights.arrays) digest.add(array_name).add(array.bytes);
    return digest.hex();
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, uint8_t* out) const override {
    // Features can be far smaller than their images, so a block of them is read in several batches.
    const size_t batch_size = std::max(size_t{64}, (size_t{16} << 20) / input_.shape().cells());
    std::vector<Unreadable> unreadable;
    for (size_t first = 0; first < indices.size(); first += batch_size) {
      ImageBatch batch =
          source_->read_batch(indices.subspan(first, std::min(batch_size, indices.size() - first)), input_);
      const Features features = layer_ == 0 ? std::move(batch.pixels) : network_.forward(batch.pixels);
      out = std::copy_n(features.bytes.data(), features.rows * features.row_bytes(), out);
      unreadable.insert(unreadable.end(), batch.unreadable.begin(), batch.unreadable.end());
    }
    return unreadable;
  }

 private:
  SharedSource source_;
  InputSettings input_;
  Network network_;
  int layer_;
};

}  // namespace

SharedPoints table_points(std::string name, NumberTable table) {
  const auto owner = std::make_shared<NumberTable>(std::move(table));
  const Rows rows{owner->values.data(), Element::float64, owner->rows(), owner->columns.size()};
  return std::make_shared<MemoryPoints>(std::move(name), owner, rows, std::move(owner->labels), std::move(owner->ids));
}

SharedPoints feature_points(std::string name, Features features, std::vector<std::string> labels) {
  const auto owner = std::make_shared<Features>(std::move(features));
  return std::make_shared<MemoryPoints>(std::move(name), owner, rows_of(*owner), std::move(labels));
}

SharedPoints layer_points(SharedSource source, const InputSettings& input, const Network& network, int layer) {
  if (layer < 0 || layer > network.depth()) refuse("there is no layer {}: the model has {}", layer, network.depth());
  return std::make_shared<LayerPoints>(std::move(source), input, network, layer);
}

SharedPoints pixel_points(const Group& group, SharedSource source) {
  constexpr double kMixedPixels = 64 * 64;
  Survey survey;
  group.on_root([&] { survey = source->survey(); });
  group.broadcast(&survey, sizeof survey, 0);
  const double shrink = survey.same_size ? 1 : std::min(1.0, std::sqrt(kMixedPixels / survey.width / survey.height));
  const InputSettings input{.width = std::max(1, int(std::lround(survey.width * shrink))),
                            .height = std::max(1, int(std::lround(survey.height * shrink))),
                            .color = survey.color ? Color::rgb : Color::gray,
                            .range = survey.range};
  if (!survey.same_size) {
    note(fmt::format("{}: the images differ in size, so all are fitted to {}×{}", source->name(), input.width,
                     input.height));
  }
  return layer_points(std::move(source), input, Network(input.shape()), 0);
}

}  // namespace hfm
