#include "hfm/annd/points.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hfm/base/digest.h"
#include "hfm/data/survey.h"

namespace hfm {

Points::Points(SharedSource vectors) : source_(std::move(vectors)) {
  if (source_->vectors() == nullptr) refuse("{}: holds images, not vectors", name());
  format_ = *source_->vectors();
}

Points::Points(SharedSource source, SharedExtractor extractor, int layer)
    : source_(std::move(source)), extractor_(std::move(extractor)), layer_(layer) {
  extractor_->check(*source_);
  format_ = {extractor_->shape(layer), element_of(extractor_->encoding(layer))};
}

std::string Points::fingerprint() const {
  return Digest().add(source_->fingerprint()).add(extractor_ ? extractor_->fingerprint(layer_) : "").hex();
}

std::vector<Unreadable> Points::read(std::span<const size_t> indices, uint8_t* out) const {
  std::vector<Unreadable> unreadable;
  if (!extractor_) {
    source_->read_vectors(indices, out);
    return unreadable;
  }
  // Features can be far smaller than their images, so a block of them is read in several batches.
  const size_t batch_size = std::max(size_t{64}, (size_t{16} << 20) / extractor_->row_bytes(0));
  for (size_t first = 0; first < indices.size(); first += batch_size) {
    const auto batch = indices.subspan(first, std::min(batch_size, indices.size() - first));
    const Features input = extractor_->read(*source_, batch, unreadable);
    extractor_->stream(input, layer_, [&](Range rows, const uint8_t* values) {
      std::copy_n(values, rows.size() * format_.row_bytes(), out + rows.begin * format_.row_bytes());
    });
    out += input.rows * format_.row_bytes();
  }
  return unreadable;
}

InputSettings pixels_as_stored(const Context& context, const SharedSource& source) {
  constexpr double kMixedPixels = 64 * 64;
  std::vector<size_t> labelled;
  for (size_t index = 0; index < source->size(); ++index) {
    if (!source->label(index).empty()) labelled.push_back(index);
  }
  const Survey survey = survey_all(context, *subset_source(source, std::move(labelled)));
  const double shrink = survey.same_size ? 1 : std::min(1.0, std::sqrt(kMixedPixels / survey.width / survey.height));
  InputSettings input{.width = std::max(1, int(std::lround(survey.width * shrink))),
                      .height = std::max(1, int(std::lround(survey.height * shrink))),
                      .color = survey.color ? Color::rgb : Color::gray,
                      .gain = survey.deep ? 0.0 : 1.0};  // Stretching bytes would change no ratio of distances.
  input = with_mapping(context, input, survey);
  describe_mapping(context, input);
  if (!survey.same_size) {
    context.note(fmt::format("{}: the images differ in size, so all are fitted to {}×{}", source->name(), input.width,
                             input.height));
  }
  return input;
}

Points points_as_stored(const Context& context, const SharedSource& source) {
  return source->vectors() != nullptr ? Points(source) : pixel_points(source, pixels_as_stored(context, source));
}

Points pixel_points(SharedSource source, const InputSettings& input) {
  return {std::move(source), hfm_extractor(input, Network(input.shape())), 0};
}

}  // namespace hfm
