#include <algorithm>

#include "base/digest.h"
#include "io/array_file.h"
#include "io/labels.h"
#include "io/reading.h"
#include "io/stamp.h"
#include "parallel/threads.h"

namespace hfm {
namespace {

class ArraySource : public Source {
 public:
  ArraySource(const Path& path, const SourceOptions& options, uint64_t stamp)
      : file_(path), max_unreadable_(options.max_unreadable) {
    naming(path, [&] { read_shape(); });
    if (!options.label_pattern.empty() || !options.group_pattern.empty()) {
      refuse("{}: an array has no paths for a pattern to match; give --labels FILE", name());
    }
    if (!options.labels.empty()) labels_ = read_labels(options.labels, size(), name(), options.label_column);
    digest_.add(stamp);
    for (const std::string& label : labels_) digest_.add(label);
    // An array's type says little about its scale: int64 often holds bytes, and floats either fractions or bytes.
    if (!holds_bytes()) range_ = survey().range;
  }

  std::string name() const final { return file_.path().string(); }
  size_t size() const final { return file_.rows(); }
  std::string id(size_t index) const override { return std::to_string(index); }
  std::string label(size_t index) const override { return labels_.empty() ? "" : labels_[index]; }
  std::string fingerprint() const override { return digest_.hex(); }
  double max_unreadable() const override { return max_unreadable_; }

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
    for_each_run(indices, [&](size_t place, Range rows) { file_.read_raw(rows, batch.pixels.row(place)); });
    return batch;
  }

 private:
  bool holds_bytes() const { return file_.layout().kind == 'u' && file_.layout().item_bytes == 1; }

  void read_shape() {
    std::vector<size_t> extents = file_.shape();
    if (file_.layout().is_text()) refuse("holds text, not images");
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

  /// Divides `indices` into runs of neighbouring rows, each worth one read, and gives them to the threads.
  void for_each_run(std::span<const size_t> indices, const std::function<void(size_t place, Range rows)>& work) const {
    const size_t longest = 1 + (size_t{1} << (file_.layout().fortran_order ? 22 : 17)) / file_.layout().row_bytes();
    std::vector<Range> runs;
    for (size_t place = 0; place < indices.size(); ++place) {
      if (place == 0 || indices[place] != indices[place - 1] + 1 || runs.back().size() == longest) {
        runs.push_back({place, place});
      }
      ++runs.back().end;
    }
    parallel_for(runs.size(), [&](size_t run) {
      const size_t first = indices[runs[run].begin];
      work(runs[run].begin, {first, first + runs[run].size()});
    });
  }

  std::vector<Raster> rasters(Range rows) const {
    if (holds_bytes()) {
      Buffer<uint8_t> samples(rows.size() * shape_.cells());
      file_.read_raw(rows, samples.data());
      return split_rows(samples, SampleType::byte);
    }
    Buffer<float> samples(rows.size() * shape_.cells());
    file_.read(rows, samples.data());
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

  ArrayFile file_;
  double max_unreadable_;
  Shape shape_;
  bool planes_first_ = false;
  double range_ = 0;
  std::vector<std::string> labels_;
  Digest digest_;
};

}  // namespace

SharedSource open_array_source(const Group& group, const Path& path, const SourceOptions& options) {
  uint64_t stamp = 0;
  group.on_root([&] { stamp = file_stamp(path, options.fingerprint_content); });
  group.broadcast(&stamp, sizeof stamp, 0);
  SharedSource source;
  group.together([&] { source = std::make_shared<ArraySource>(path, options, stamp); });
  return source;
}

}  // namespace hfm
