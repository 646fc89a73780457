// Likely copies are found by a short descriptor of each picture and of some crops of it, and then aligned.

#include "hfm/audit/picture_copies.h"

#include <algorithm>
#include <armadillo>

#include "hfm/audit/alignment.h"
#include "hfm/data/near_copies.h"
#include "hfm/parallel/threads.h"

namespace hfm {
namespace {

constexpr int kDescriptorSide = 8;
constexpr size_t kDescriptorBytes = size_t{kDescriptorSide} * kDescriptorSide;
constexpr float kDescriptorNorm = 150;

/// Alignment reaches any crop between these. The search costs as many times as there are, so large sets take the first.
constexpr std::array<Crop, 15> kTriedCrops{{kWholePicture,
                                            {0.05F, 0.05F, 0.9F, 0.9F},
                                            {0.1F, 0.1F, 0.8F, 0.8F},
                                            {0, 0, 0.9F, 0.9F},
                                            {0.1F, 0, 0.9F, 0.9F},
                                            {0, 0.1F, 0.9F, 0.9F},
                                            {0.1F, 0.1F, 0.9F, 0.9F},
                                            {0.05F, 0, 0.9F, 0.9F},
                                            {0, 0.05F, 0.9F, 0.9F},
                                            {0.1F, 0.05F, 0.9F, 0.9F},
                                            {0.05F, 0.1F, 0.9F, 0.9F},
                                            {0, 0, 0.9F, 1},
                                            {0.1F, 0, 0.9F, 1},
                                            {0, 0, 1, 0.9F},
                                            {0, 0.1F, 1, 0.9F}}};
constexpr size_t kCropsInLargeSet = 7, kLargePictureSet = 50'000;

/// Whitened thumbnails. What all the pictures share, such as the frame of a product, then counts for little.
class CropDescriptors {
 public:
  CropDescriptors(const Rows& sketches, std::span<const size_t> pictures)
      : crops_(pictures.size() > kLargePictureSet ? kCropsInLargeSet : kTriedCrops.size()),
        bytes_(pictures.size() * crops_ * kDescriptorBytes) {
    constexpr size_t kSample = 500;
    constexpr float kBlur = 0.5F, kDamping = 0.1F;
    std::vector<CropSampler> samplers;
    for (const Crop& crop : std::span(kTriedCrops).first(crops_)) samplers.emplace_back(crop, kDescriptorSide, kBlur);
    const auto thumbnails = [&](size_t picture) {
      arma::fmat columns(kDescriptorBytes, crops_);
      for (size_t crop = 0; crop < crops_; ++crop) {
        std::ranges::copy(samplers[crop](sketches.row(pictures[picture])), columns.colptr(crop));
      }
      return columns;
    };
    arma::fmat moments(kDescriptorBytes, kDescriptorBytes, arma::fill::zeros), axes;
    arma::fvec mean(kDescriptorBytes, arma::fill::zeros), variances;
    const std::vector<size_t> sample = spread_indices(kSample, pictures.size());
    const auto count = float(sample.size() * crops_);
    for (const size_t picture : sample) {
      const arma::fmat columns = thumbnails(picture);
      moments += columns * columns.t() / count;
      mean += arma::sum(columns, 1) / count;
    }
    arma::eig_sym(variances, axes, arma::fmat(arma::symmatu(moments - mean * mean.t())));
    const arma::fvec gains = 1 / arma::sqrt(arma::abs(variances) + kDamping * std::abs(arma::mean(variances)) + 1e-6F);
    const arma::fmat whitening = axes * arma::diagmat(gains) * axes.t();
    parallel_for(pictures.size(), [&](size_t picture) {
      const arma::fmat white = arma::normalise(whitening * (thumbnails(picture).each_col() - mean));
      std::ranges::transform(white, &bytes_[picture * crops_ * kDescriptorBytes],
                             [](float value) { return uint8_t(std::clamp(64 + kDescriptorNorm * value, 0.F, 127.F)); });
    });
    index_.emplace(Rows{bytes_.data(), Element::uint7, pictures.size() * crops_, kDescriptorBytes});
  }

  size_t crops() const { return crops_; }

  /// For each whole picture, the nearest crops of different pictures, its own among them.
  std::vector<Shortlist> search(Range pictures) const {
    constexpr size_t kCandidates = 13;
    Buffer<uint8_t> whole(pictures.size() * kDescriptorBytes);
    for (size_t place = 0; place < pictures.size(); ++place) {
      std::copy_n(&bytes_[(pictures.begin + place) * crops_ * kDescriptorBytes], kDescriptorBytes,
                  &whole[place * kDescriptorBytes]);
    }
    std::vector<Shortlist> lists(pictures.size(), Shortlist(kCandidates, crops_));
    index_->search({whole.data(), Element::uint7, pictures.size(), kDescriptorBytes}, lists);
    return lists;
  }

 private:
  size_t crops_;
  Buffer<uint8_t> bytes_;
  std::optional<RowIndex> index_;
};

std::vector<Copy> copies_of(const Rows& sketches, std::span<const size_t> pictures, size_t picture,
                            const Shortlist& candidates, size_t crops) {
  // Aligning is costly, so it ends early unless one of the likeliest is near.
  constexpr size_t kLikeliest = 3, kMostAligned = 6;
  constexpr double kUnlike = 0.9 * kDescriptorNorm * kDescriptorNorm;
  std::vector<Copy> tried;
  bool any_near = false;
  for (const auto& [row, squared] : candidates.nearest()) {
    if (row / crops == picture) continue;
    if (!any_near && tried.size() == kLikeliest) return {};
    Copy& pair = tried.emplace_back(Copy{pictures[picture], pictures[row / crops], 1});
    if (squared > kUnlike) continue;
    pair.distance = aligned_distance(sketches.row(pair.item), sketches.row(pair.other), kTriedCrops[row % crops]);
    any_near |= pair.distance < kCopyReach;
  }
  const auto count_copies = [&tried] {
    std::ranges::stable_sort(tried, {}, &Copy::distance);
    std::vector<double> distances;
    for (const Copy& pair : tried) distances.push_back(pair.distance);
    return copies_among(distances, kCopyReach);
  };
  count_copies();
  // So many that fit once they are moved are a plain shape in several places, and only those in one place are copies.
  if (tried.size() > kMostAligned && tried[kMostAligned].distance < kCopyReach) {
    for (Copy& pair : tried) pair.distance = unaligned_distance(sketches.row(pair.item), sketches.row(pair.other));
  }
  tried.resize(count_copies());
  return tried;
}

}  // namespace

void read_sketches(Stages& stages, const Source& source, const InputSettings& input, ItemRows& rows) {
  InputSettings small = input.at_own_size(Color::gray);
  small.width = small.height = kSketchSide;
  rows.length = kSketchBytes;
  const auto sketch = [&](std::span<const size_t> indices, uint8_t* out) {
    ImageBatch batch = source.read_batch(indices, small);
    std::copy_n(batch.pixels.row(0), batch.pixels.rows * kSketchBytes, out);
    return batch.unreadable;
  };
  stages.read("reading images", source, sketch, rows);
}

bool is_blank(const uint8_t* sketch) {
  constexpr int kLevelsOfNoise = 4;
  const auto [darkest, lightest] = std::ranges::minmax(std::span(sketch, kSketchBytes));
  return lightest - darkest <= kLevelsOfNoise;
}

CopyLinks picture_copies(Stages& stages, const Rows& sketches) {
  CopyLinks found{.distance = [sketches](size_t one, size_t other) {
    const uint8_t *first = sketches.row(one), *second = sketches.row(other);
    double least = HUGE_VAL;
    for (size_t crop = 0; crop < kCropsInLargeSet && least > kCopyReach; ++crop) {
      least = std::min({least, aligned_distance(first, second, kTriedCrops[crop]),
                        aligned_distance(second, first, kTriedCrops[crop])});
    }
    return least;
  }};
  std::vector<size_t> pictures = indices_in({0, sketches.count});
  std::erase_if(pictures, [&](size_t row) { return is_blank(sketches.row(row)); });
  pictures = link_equal_rows(sketches, pictures, found.links);

  std::optional<CropDescriptors> descriptors;
  const auto link = [&](Range range) {
    if (!descriptors) descriptors.emplace(sketches, pictures);
    const std::vector<Shortlist> lists = descriptors->search(range);
    std::vector<std::vector<Copy>> copies(range.size());
    parallel_for(range.size(), [&](size_t place) {
      copies[place] = copies_of(sketches, pictures, range.begin + place, lists[place], descriptors->crops());
    });
    std::vector<Copy> all;
    for (const std::vector<Copy>& some : copies) all.insert(all.end(), some.begin(), some.end());
    return all;
  };
  std::ranges::copy(stages.run<Copy>("looking for copies", pictures.size(), queries_in_piece(pictures.size()), link),
                    std::back_inserter(found.links));
  return found;
}

}  // namespace hfm
