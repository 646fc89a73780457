#include <algorithm>

#include "hfm/data/array_rows.h"
#include "hfm/data/delivery.h"

namespace hfm {
namespace {

class ArrayImages : public ArrayRows {
 public:
  ArrayImages(ArrayReader values, RowFacts rows) : ArrayRows(std::move(values), std::move(rows)) {
    naming(name(), [&] { read_shape(); });
    // An array's type says little about its scale: int64 often holds bytes, and floats either fractions or bytes.
    if (!holds_bytes()) range_ = survey().range;
  }

  Traits traits(size_t index) const final {
    if (holds_bytes() && shape_.planes == 1) return {.width = shape_.width, .height = shape_.height};
    return traits_of(rasters({index, index + 1})[0]);
  }

  std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                               const Visitor& visit) const override {
    InputSettings scaled = input;
    if (scaled.range <= 0) scaled.range = range_;
    Delivery delivery(indices, visit);
    for_each_run(indices, [&](size_t place, Range rows) {
      for (Raster& raster : rasters(rows)) {
        delivery.deliver(place++, [&] { return to_image(std::move(raster), scaled); });
      }
    });
    return delivery.unreadable();
  }

  ImageBatch read_batch(std::span<const size_t> indices, const InputSettings& input) const override {
    const bool ready = holds_bytes() && input.gain == 0 && input.black == 0 && input.shape() == shape_ &&
                       (shape_.planes == 1 || planes_first_);
    if (!ready) return Source::read_batch(indices, input);
    ImageBatch batch{Features(shape_, Encoding::pixel, indices.size()), {indices.begin(), indices.end()}, {}};
    for_each_run(indices, [&](size_t place, Range rows) { array().read_raw(rows, batch.pixels.row(place)); });
    return batch;
  }

 private:
  bool holds_bytes() const { return array().layout().kind == 'u' && array().layout().item_bytes == 1; }

  void read_shape() {
    std::vector<size_t> extents = array().shape();
    if (array().layout().is_text()) refuse("holds text, not images");
    if (extents.size() != 3 && extents.size() != 4) {
      refuse("has {} dimensions, but images need N x H x W or N x H x W x 3", extents.size());
    }
    if (extents[0] == 0) refuse("holds no images");
    if (extents.size() == 3 && extents[2] == 3 && extents[1] > 16) {
      refuse("looks like one colour image; give it the shape 1 x {} x {} x 3", extents[0], extents[1]);
    }
    extents.resize(4, 1);
    const auto is_channels = [](size_t extent) { return extent == 1 || extent == 3 || extent == 4; };
    planes_first_ = !is_channels(extents[3]);
    if (planes_first_) std::rotate(extents.begin() + 1, extents.begin() + 2, extents.end());
    if (!is_channels(extents[3])) refuse("has neither 1, 3 nor 4 channels, in its second or its last dimension");
    check_image_size(extents[2], extents[1]);
    shape_ = {int(extents[3]), int(extents[1]), int(extents[2])};
  }

  std::vector<Raster> rasters(Range rows) const {
    if (holds_bytes()) {
      Buffer<uint8_t> samples(rows.size() * shape_.cells());
      array().read_raw(rows, samples.data());
      return split_rows(samples, SampleType::byte);
    }
    Buffer<float> samples(rows.size() * shape_.cells());
    array().read(rows, samples.data());
    return split_rows(samples, SampleType::real);
  }

  template <class Sample>
  std::vector<Raster> split_rows(const Buffer<Sample>& samples, SampleType type) const {
    std::vector<Raster> images;
    for (size_t start = 0; start < samples.size(); start += shape_.cells()) {
      Raster& raster = images.emplace_back(shape_.width, shape_.height, shape_.planes, type);
      if (range_ > 0) raster.white = range_;
      auto* out = reinterpret_cast<Sample*>(raster.bytes.data());
      if (!planes_first_ || shape_.planes == 1) {
        std::copy_n(&samples[start], shape_.cells(), out);
        continue;
      }
      for (size_t cell = 0; cell < shape_.plane_cells(); ++cell) {
        for (size_t at = cell; at < shape_.cells(); at += shape_.plane_cells()) *out++ = samples[start + at];
      }
    }
    return images;
  }

  Shape shape_;
  bool planes_first_ = false;
  double range_ = 0;
};

}  // namespace

SharedSource array_images(ArrayReader array, RowFacts rows) {
  return std::make_shared<ArrayImages>(std::move(array), std::move(rows));
}

}  // namespace hfm
