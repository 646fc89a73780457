#include "hfm/detect/proposer.h"

#include <algorithm>
#include <numeric>

#include "hfm/detect/suppression.h"
#include "hfm/heads/arrays.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr size_t kMostAnchors = 1000;

std::vector<Anchor> anchors_in(const Bundle& bundle, size_t classes) {
  const std::span<const float> sizes = finite_values(bundle, "detector/anchors", {0, 2});
  std::vector<Anchor> anchors(sizes.size() / 2);
  if (anchors.size() > kMostAnchors || std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > 1e6) {
    refuse("detector/anchors holds impossible sizes");
  }
  const auto used = bundle.array("detector/anchor-classes", {anchors.size(), classes}).values<uint8_t>();
  for (size_t index = 0; index < anchors.size(); ++index) {
    anchors[index] = {sizes[2 * index], sizes[2 * index + 1]};
    for (size_t label = 0; label < classes; ++label) {
      if (used[index * classes + label] != 0) anchors[index].classes.push_back(int(label));
    }
    if (anchors[index].classes.empty()) refuse("detector/anchor-classes leaves an anchor without a class");
  }
  return anchors;
}

/// Takes peaks in order, but none on the box of an earlier one. Each that scores well makes room for more.
std::vector<Detection> strongest(std::span<const Detection> peaks, size_t windows) {
  constexpr double kSameBox = 0.6, kStrong = 0.3, kFaint = 0.05;
  constexpr size_t kFewest = 16, kWindowsForOne = 400;
  size_t room = kFewest + windows / kWindowsForOne;
  DetectionIndex index(peaks);
  std::vector<Detection> kept;
  for (const Detection& peak : peaks) {
    if (kept.size() >= (peak.score < kFaint ? kFewest / 2 : room)) break;
    if (index.overlaps(peak.box, kSameBox)) continue;
    index.add(peak);
    kept.push_back(peak);
    if (peak.score > kStrong) room += 1;
  }
  return kept;
}

}  // namespace

void Proposer::save(std::span<const Anchor> anchors, const LinearFunctions& functions, Bundle& bundle) {
  const size_t classes = functions.bias.size();
  std::vector<float> sizes;
  std::vector<uint8_t> used(anchors.size() * classes);
  for (size_t index = 0; index < anchors.size(); ++index) {
    sizes.insert(sizes.end(), {float(anchors[index].width), float(anchors[index].height)});
    for (const int label : anchors[index].classes) used[index * classes + size_t(label)] = 1;
  }
  bundle.arrays["detector/anchors"] = Array::of(sizes.data(), {anchors.size(), 2});
  bundle.arrays["detector/anchor-classes"] = Array::of(used.data(), {anchors.size(), classes});
  bundle.arrays["detector/proposer-weights"] =
      Array::of(functions.weights.data(), {classes, functions.weights.size() / classes});
  bundle.arrays["detector/proposer-bias"] = Array::of(functions.bias.data(), {classes});
}

bool Proposer::is_in(const Bundle& bundle) { return bundle.arrays.contains("detector/anchors"); }

Proposer::Proposer(BoxDescriber describer, const Bundle& bundle, size_t classes, double overhang)
    : describer_(std::move(describer)), overhang_(overhang), anchors_(anchors_in(bundle, classes)) {
  const size_t length = describer_.space().row_bytes();
  const std::span<const float> weights = finite_values(bundle, "detector/proposer-weights", {classes, length});
  const std::span<const float> bias = finite_values(bundle, "detector/proposer-bias", {classes});
  for (size_t label = 0; label < classes; ++label) {
    filters_.push_back(rounded_filter(weights.subspan(label * length, length), bias[label]));
  }
}

size_t Proposer::run() const {
  return round_up(size_t(describer_.layout().columns) * describer_.channels(), kRunBlock);
}

Proposer::Filter Proposer::rounded_filter(std::span<const float> weights, float bias) const {
  const size_t rows = size_t(describer_.layout().rows), pooled = describer_.pooled_bytes(), used = pooled / rows;
  const auto [least, most] = std::ranges::minmax(weights.first(pooled));
  const float step = std::max({-least, most, 1e-20F}) / INT8_MAX, value = float(scale_of(Encoding::activity));
  Filter filter{Buffer<int8_t>(rows * run(), 0), step * value, bias};
  for (size_t i = 0; i < pooled; ++i)
    filter.weights[i / used * run() + i % used] = int8_t(std::lround(weights[i] / step));
  for (const float weight : weights.subspan(pooled)) filter.size_weights.push_back(weight * value);
  return filter;
}

Proposer::Lattice Proposer::lattice_of(const Anchor& anchor, Shape image) const {
  // A box that ends at the image's edge may be a good deal smaller than its anchor.
  const double slack = describer_.layout().clipped ? 2 : 1;
  if (anchor.width > slack * image.width || anchor.height > slack * image.height) return {};
  const double step_x = anchor.width / (describer_.layout().columns - 1);
  const double step_y = anchor.height / (describer_.layout().rows - 1);
  const auto count = [&](int whole, double side, double step) {
    return 1 + std::max(0, int(std::floor((whole - side + 2 * overhang_ * side) / step)));
  };
  const Shape shape{1, count(image.height, anchor.height, step_y), count(image.width, anchor.width, step_x)};
  return {Box::around((image.width - (shape.width - 1) * step_x) / 2, (image.height - (shape.height - 1) * step_y) / 2,
                      anchor.width, anchor.height),
          step_x, step_y, shape};
}

Features Proposer::scores(const Pyramid& pyramid, const Lattice& lattice, Range rows,
                          std::span<const int> classes) const {
  const WindowLayout& layout = describer_.layout();
  const int columns = lattice.shape.width + layout.columns - 1;
  const Range bin_rows{rows.begin, rows.end + size_t(layout.rows) - 1};
  const size_t stride = size_t(columns) * describer_.channels();
  thread_local Buffer<uint8_t> storage;
  uint8_t* const bins = at_least(storage, bin_rows.size() * stride + kRunBlock);
  describer_.pool(pyramid, lattice.first, bin_rows, columns, bins);
  std::array<uint8_t, BoxDescriber::kSizeBytes> size{};
  describer_.describe_size(lattice.first, size.data());

  Features planes({int(classes.size()), int(rows.size()), lattice.shape.width}, Encoding::real, 1);
  std::vector<int32_t> sums(size_t(lattice.shape.width));
  float* out = planes.real_row(0);
  for (const int label : classes) {
    const Filter& filter = filters_[size_t(label)];
    const float bias = std::inner_product(size.begin(), size.end(), filter.size_weights.begin(), filter.bias);
    for (size_t y = 0; y < rows.size(); ++y) {
      correlate_channels({bins + y * stride, layout.rows, columns, describer_.channels()}, filter.weights.data(),
                         size_t(layout.rows), run(), sums);
      out = std::transform(sums.begin(), sums.end(), out, [&](int32_t sum) { return float(sum) * filter.unit + bias; });
    }
  }
  return planes;
}

std::vector<Detection> Proposer::peaks_of(const Pyramid& pyramid, const Anchor& anchor, const Lattice& lattice) const {
  constexpr size_t kRowsInBand = 64;
  BestResponses best(lattice.shape);
  const size_t height = size_t(lattice.shape.height), bands = divide_up(height, kRowsInBand);
  parallel_for(bands, [&](size_t band) {
    const Range rows = share_of(height, band, bands);
    best.take(scores(pyramid, lattice, rows, anchor.classes), {0, int(rows.begin)});
  });
  std::vector<Detection> peaks;
  for (const Peak& peak : find_peaks(best, -INFINITY)) {
    peaks.push_back({{lattice.first.x + peak.x * lattice.step_x, lattice.first.y + peak.y * lattice.step_y,
                      anchor.width, anchor.height},
                     anchor.classes[size_t(peak.plane)],
                     peak.value});
  }
  return peaks;
}

std::vector<Detection> Proposer::propose(const Pyramid& pyramid, Shape image, Scales sizes) const {
  std::vector<Detection> peaks;
  size_t windows = 0;
  for (const Anchor& anchor : anchors_) {
    const Lattice lattice = lattice_of(anchor, image);
    const double size = side_of(anchor.box()) / describer_.layout().usual_side();
    if (lattice.shape.cells() == 0 || size < sizes.least || size > sizes.most) continue;
    windows += lattice.shape.cells();
    std::ranges::copy(peaks_of(pyramid, anchor, lattice), std::back_inserter(peaks));
  }
  sort_detections(peaks);
  return strongest(peaks, windows);
}

Features Proposer::responses(const Pyramid& pyramid, Shape image) const {
  const Lattice lattice = lattice_of(anchors_.front(), image);
  if (lattice.shape.cells() == 0) return {{}, Encoding::real, 1};
  std::vector<int> classes(filters_.size());
  std::iota(classes.begin(), classes.end(), 0);
  return scores(pyramid, lattice, {0, size_t(lattice.shape.height)}, classes);
}

}  // namespace hfm
