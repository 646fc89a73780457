#include "hfm/annd/points.h"

#include <algorithm>
#include <cmath>

#include "hfm/base/digest.h"
#include "hfm/data/survey.h"

namespace hfm {
namespace {

class TablePoints : public Points {
 public:
  TablePoints(std::string name, NumberTable table)
      : name_(std::move(name)),
        table_(std::move(table)),
        rows_{table_.values.data(), Element::float64, table_.rows(), table_.columns.size()} {
    if (table_.labels.size() != rows_.count) {
      refuse("{}: {} rows, but {} labels", name_, rows_.count, table_.labels.size());
    }
  }

  std::string name() const override { return name_; }
  size_t size() const override { return rows_.count; }
  size_t dimensions() const override { return rows_.length; }
  Element element() const override { return rows_.element; }
  std::string id(size_t index) const override { return table_.ids.empty() ? Points::id(index) : table_.ids[index]; }
  std::string label(size_t index) const override { return table_.labels[index]; }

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
  NumberTable table_;
  Rows rows_;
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
  InputSettings input() const override { return input_; }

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
  return std::make_shared<TablePoints>(std::move(name), std::move(table));
}

SharedPoints layer_points(SharedSource source, const InputSettings& input, const Network& network, int layer) {
  if (layer < 0 || layer > network.depth()) refuse("there is no layer {}: the model has {}", layer, network.depth());
  return std::make_shared<LayerPoints>(std::move(source), input, network, layer);
}

SharedPoints pixel_points(const Context& context, SharedSource source) {
  constexpr double kMixedPixels = 64 * 64;
  std::vector<size_t> labelled;
  for (size_t index = 0; index < source->size(); ++index) {
    if (!source->label(index).empty()) labelled.push_back(index);
  }
  const Survey survey = survey_all(context, *subset_source(source, std::move(labelled)));
  const double shrink = survey.same_size ? 1 : std::min(1.0, std::sqrt(kMixedPixels / survey.width / survey.height));
  const InputSettings input{.width = std::max(1, int(std::lround(survey.width * shrink))),
                            .height = std::max(1, int(std::lround(survey.height * shrink))),
                            .color = survey.color ? Color::rgb : Color::gray,
                            .range = survey.range,
                            .background = survey.background};
  if (!survey.same_size) {
    context.note(fmt::format("{}: the images differ in size, so all are fitted to {}×{}", source->name(), input.width,
                             input.height));
  }
  return layer_points(std::move(source), input, Network(input.shape()), 0);
}

}  // namespace hfm
