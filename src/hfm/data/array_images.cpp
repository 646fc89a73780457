// Images in arrays, be they in memory or in files: the rows of one array, or a list of arrays.

#include <algorithm>
#include <cmath>
#include <mutex>

#include "hfm/data/array_rows.h"
#include "hfm/data/delivery.h"
#include "hfm/image/mapping.h"
#include "hfm/image/values.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

/// How the values of one image lie in an array.
struct ImageLayout {
  Shape shape;
  bool planes_first = false;
  SampleType type = SampleType::byte;

  /// `extents` are those of one image.
  ImageLayout(const ArrayLayout& array, std::vector<size_t> extents) {
    if (array.is_text()) refuse("holds text, not images");
    extents.resize(3, 1);
    const auto is_channels = [](size_t extent) { return extent == 1 || extent == 3 || extent == 4; };
    planes_first = !is_channels(extents[2]);
    if (planes_first) std::rotate(extents.begin(), extents.begin() + 1, extents.end());
    if (!is_channels(extents[2])) refuse("has neither 1, 3 nor 4 channels, before or after the height and width");
    check_image_size(extents[1], extents[0]);
    shape = {int(extents[2]), int(extents[0]), int(extents[1])};
    const bool fits_float = array.item_bytes <= (array.kind == 'f' ? 4 : 2);
    if (array.kind != 'u' || array.item_bytes > 1) type = fits_float ? SampleType::real : SampleType::wide;
  }

  /// The images that some rows of `array` make up.
  std::vector<Raster> read(const ArrayReader& array, Range rows) const {
    if (type == SampleType::byte) return read_as<uint8_t>(array, rows);
    return type == SampleType::real ? read_as<float>(array, rows) : read_as<double>(array, rows);
  }

 private:
  template <class Sample>
  std::vector<Raster> read_as(const ArrayReader& array, Range rows) const {
    Buffer<Sample> samples(rows.size() * array.row_values());
    if constexpr (sizeof(Sample) == 1) {
      array.read_raw(rows, samples.data());
    } else {
      array.read(rows, samples.data());
    }
    std::vector<Raster> images;
    for (size_t start = 0; start < samples.size(); start += shape.cells()) {
      Raster& raster = images.emplace_back(shape.width, shape.height, shape.planes, type);
      auto* out = reinterpret_cast<Sample*>(raster.bytes.data());
      if (!planes_first || shape.planes == 1) {
        std::copy_n(&samples[start], shape.cells(), out);
        continue;
      }
      for (size_t cell = 0; cell < shape.plane_cells(); ++cell) {
        for (size_t at = cell; at < shape.cells(); at += shape.plane_cells()) *out++ = samples[start + at];
      }
    }
    return images;
  }
};

/// What the two kinds share, once they have their images as rasters.
class ArrayImages : public ArrayRows {
 public:
  using ArrayRows::ArrayRows;

  Traits traits(size_t index) const final { return traits_of(with_opacity(raster_at(index))); }

  std::vector<Unreadable> read(std::span<const size_t> indices, const InputSettings& input,
                               const Visitor& visit) const final {
    const bool lacks_white = mapped_span(input, true).width() == 0;
    Delivery delivery(indices, visit);
    for_each_raster(indices, [&](size_t place, Raster raster) {
      InputSettings scaled = input;
      if (lacks_white && raster.type != SampleType::byte) scaled.range = own_white();
      delivery.deliver(place, [&] { return to_image(with_opacity(std::move(raster)), scaled); });
    });
    return delivery.unreadable();
  }

 protected:
  using RasterVisitor = std::function<void(size_t place, Raster)>;

 private:
  virtual Raster raster_at(size_t index) const = 0;
  virtual void for_each_raster(std::span<const size_t> indices, const RasterVisitor& visit) const = 0;

  Raster with_opacity(Raster raster) const {
    if (raster.has_alpha() && raster.type != SampleType::byte) raster.white = own_white();
    return raster;
  }

  /// An array's type says little about its scale: int64 often holds bytes, and floats either fractions or bytes.
  /// Stored models that have met no deep image depend on just these rows.
  double own_white() const {
    std::call_once(measured_, [this] {
      const size_t count = std::min<size_t>(size(), 200);
      for (size_t i = 0; i < count; ++i) {
        const Raster raster = raster_at(share_of(size(), i, count).begin);
        const auto brightest = float(extremes(raster).high);
        if (raster.type != SampleType::byte && std::isfinite(brightest))
          white_ = std::max(white_, usual_white(brightest));
      }
    });
    return white_;
  }

  mutable std::once_flag measured_;
  mutable double white_ = 1;
};

ImageLayout layout_of_rows(const ArrayLayout& array) {
  const std::vector<size_t>& extents = array.shape;
  if (!array.is_text() && extents.size() != 3 && extents.size() != 4) {
    refuse("has {} dimensions, but images need N x H x W or N x H x W x 3", extents.size());
  }
  if (extents.empty() || extents[0] == 0) refuse("holds no images");
  if (extents.size() == 3 && extents[2] == 3 && extents[1] > 16) {
    refuse("looks like one colour image; give it the shape 1 x {} x {} x 3", extents[0], extents[1]);
  }
  return {array, {extents.begin() + 1, extents.end()}};
}

class StackedImages : public ArrayImages {
 public:
  StackedImages(ArrayReader values, RowFacts rows)
      : ArrayImages(std::move(values), std::move(rows)),
        layout_(naming(name(), [&] { return layout_of_rows(array().layout()); })) {}

  ImageBatch read_batch(std::span<const size_t> indices, const InputSettings& input) const override {
    const Shape shape = layout_.shape;
    const bool ready = layout_.type == SampleType::byte && keeps_bytes(input) && input.shape() == shape &&
                       (shape.planes == 1 || layout_.planes_first);
    if (!ready) return Source::read_batch(indices, input);
    ImageBatch batch{Features(shape, Encoding::pixel, indices.size()), {indices.begin(), indices.end()}, {}};
    for_each_run(indices, [&](size_t place, Range rows) { array().read_raw(rows, batch.pixels.row(place)); });
    return batch;
  }

 private:
  Raster raster_at(size_t index) const override { return std::move(layout_.read(array(), {index, index + 1})[0]); }

  void for_each_raster(std::span<const size_t> indices, const RasterVisitor& visit) const override {
    for_each_run(indices, [&](size_t place, Range rows) {
      for (Raster& raster : layout_.read(array(), rows)) visit(place++, std::move(raster));
    });
  }

  ImageLayout layout_;
};

using SharedArrays = std::shared_ptr<const std::vector<ArrayReader>>;

/// A number for each array, which changes with its values. They are computed only when they are read.
ArrayReader digests_of(std::string name, const SharedArrays& arrays) {
  const auto fetch = [arrays](uint64_t offset, void* out, size_t count) {
    std::string digests;
    for (size_t row = offset / 8; 8 * row < offset + count; ++row) {
      append_number(digests, std::stoull((*arrays)[row].fingerprint().substr(0, 16), nullptr, 16), 8);
    }
    digests.copy(static_cast<char*>(out), count, offset % 8);
  };
  return {std::move(name), ArrayLayout::of("<u8", {arrays->size()}), {8 * arrays->size(), fetch}};
}

class ListedImages : public ArrayImages {
 public:
  ListedImages(std::string list_name, const SharedArrays& arrays, RowFacts rows)
      : ArrayImages(digests_of(std::move(list_name), arrays), std::move(rows)), arrays_(arrays) {
    if (arrays->empty()) refuse("{}: holds no images", name());
    for (const ArrayReader& image : *arrays) {
      layouts_.push_back(naming(fmt::format("{}[{}]", name(), layouts_.size()), [&] {
        const size_t dimensions = image.shape().size();
        if (dimensions < 2 || dimensions > 3)
          refuse("has {} dimensions, but an image needs H x W or H x W x 3", dimensions);
        return ImageLayout(image.layout(), image.shape());
      }));
    }
  }

 private:
  Raster raster_at(size_t index) const override {
    const ArrayReader& image = arrays_->at(index);
    return std::move(layouts_[index].read(image, {0, image.rows()})[0]);
  }

  void for_each_raster(std::span<const size_t> indices, const RasterVisitor& visit) const override {
    parallel_for(indices.size(), [&](size_t place) { visit(place, raster_at(indices[place])); });
  }

  SharedArrays arrays_;
  std::vector<ImageLayout> layouts_;
};

}  // namespace

SharedSource array_images(ArrayReader array, RowFacts rows) {
  return std::make_shared<StackedImages>(std::move(array), std::move(rows));
}

SharedSource array_list_images(std::string name, std::vector<ArrayReader> arrays, RowFacts rows) {
  return std::make_shared<ListedImages>(
      std::move(name), std::make_shared<const std::vector<ArrayReader>>(std::move(arrays)), std::move(rows));
}

}  // namespace hfm
