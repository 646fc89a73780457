#include <algorithm>
#include <utility>

#include "hfm/extractors/extractor.h"
#include "hfm/extractors/layer_key.h"

namespace hfm {
namespace {

class HfmExtractor final : public Extractor {
 public:
  HfmExtractor(const InputSettings& input, Network network) : input_(input), network_(std::move(network)) {}

  std::string_view kind() const override { return "hfm"; }
  int depth() const override { return network_.output_layer(); }
  Shape shape(int layer) const override { return network_.shape(layer); }
  Encoding encoding(int layer) const override { return network_.encoding(layer); }
  std::string fingerprint(int layer) const override {
    return Digest().add(settings_key(input_)).add(layer_key(network_, layer)).hex();
  }
  void save(Bundle& bundle) const override { network_.save(bundle); }
  const Network* network() const override { return &network_; }
  const InputSettings* image_input() const override { return &input_; }

  void check(const Source& source) const override {
    if (source.vectors() != nullptr) refuse("{}: holds vectors, but the model reads images", source.name());
  }

  Features read(const Source& source, std::span<const size_t> indices,
                std::vector<Unreadable>& unreadable) const override {
    ImageBatch batch = source.read_batch(indices, input_);
    std::ranges::move(batch.unreadable, std::back_inserter(unreadable));
    return std::move(batch.pixels);
  }

  void stream(const Features& input, int layer, const RowSink& take) const override {
    network_.stream(input, 0, layer, take);
  }

 private:
  InputSettings input_;
  Network network_;
};

}  // namespace

SharedExtractor hfm_extractor(const InputSettings& input, Network network) {
  return std::make_shared<HfmExtractor>(input, std::move(network));
}

}  // namespace hfm
