#include "hfm/extractors/pretrained_extractor.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/data/survey.h"

namespace hfm {
namespace {

class PretrainedExtractor final : public Extractor {
 public:
  PretrainedExtractor(SharedPretrained network, const InputSettings& input)
      : network_(std::move(network)), input_(input) {
    const NetworkPlan& plan = network_->plan();
    input_.width = plan.settings.width;
    input_.height = plan.settings.height;
    input_.color = plan.planes == 3 ? Color::rgb : Color::gray;
    input_.fit = plan.settings.fit == NetworkFit::crop ? Fit::crop : Fit::stretch;
  }

  std::string_view kind() const override { return "pretrained"; }
  int depth() const override { return 0; }
  Shape shape(int /*layer*/) const override { return {1, 1, int(network_->features())}; }
  Encoding encoding(int /*layer*/) const override { return Encoding::real; }
  std::string fingerprint(int /*layer*/) const override {
    return Digest().add(network_->fingerprint()).add(settings_key(input_)).hex();
  }
  void save(Bundle& bundle) const override { network_->save(bundle); }
  const InputSettings* image_input() const override { return &input_; }
  const PretrainedNetwork& pretrained() const { return *network_; }

  void check(const Source& source) const override {
    if (source.vectors() != nullptr) refuse("{}: holds vectors, but a pretrained network reads images", source.name());
    network_->check();
  }

  /// Each thread embeds the image that it has just decoded, so no thread waits for another's reading.
  Features read(const Source& source, std::span<const size_t> indices,
                std::vector<Unreadable>& unreadable) const override {
    Features rows(shape(0), Encoding::real, indices.size());
    std::vector<uint8_t> was_read(indices.size());
    auto missing = source.read(indices, input_.at_own_size(input_.color), [&](size_t place, const Image& image) {
      const std::span<float> row(rows.real_row(place), network_->features());
      network_->embed(image, row.data());
      if (!std::ranges::all_of(row, [](float value) { return std::isfinite(value); })) {
        refuse("{}: the network gives NaN or infinity for {}; check pretrained.mean and pretrained.std", source.name(),
               source.id(indices[place]));
      }
      was_read[place] = 1;
    });
    std::ranges::move(missing, std::back_inserter(unreadable));
    size_t kept = 0;
    for (size_t place = 0; place < indices.size(); ++place) {
      if (was_read[place] != 0) std::memmove(rows.row(kept++), rows.row(place), rows.row_bytes());
    }
    rows.resize(kept);
    return rows;
  }

  void stream(const Features& input, int /*layer*/, const RowSink& take) const override {
    take({0, input.rows}, input.row(0));
  }

 private:
  SharedPretrained network_;
  InputSettings input_;
};

}  // namespace

SharedExtractor pretrained_extractor(SharedPretrained network, const InputSettings& input) {
  return std::make_shared<PretrainedExtractor>(std::move(network), input);
}

SharedExtractor pretrained_extractor(const Context& context, SharedPretrained network, const Source& source,
                                     InputSettings input) {
  context.group.together([&] { pretrained_extractor(network, input)->check(source); });
  context.group.on_root([&] {
    const Survey survey = source.survey();
    if (survey.deep || input.low != 0 || input.high != 0) {
      input = with_mapping(context, input, survey);
    } else if (input.background == Background::automatic) {
      input.background = survey.background;
    }
    describe_mapping(context, input);
  });
  context.group.broadcast(&input, sizeof input, 0);
  return pretrained_extractor(std::move(network), input);
}

const PretrainedNetwork* pretrained_in(const Extractor& extractor) {
  const auto* found = dynamic_cast<const PretrainedExtractor*>(&extractor);
  return found == nullptr ? nullptr : &found->pretrained();
}

}  // namespace hfm
