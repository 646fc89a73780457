#include "hfm/data/source.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "hfm/image/raster.h"

namespace hfm {

Traits Source::traits(size_t index) const {
  Traits found;
  const auto unreadable = read({&index, 1}, {.color = Color::rgb},
                               [&](size_t, Image image) { found = traits_of(to_raster(std::move(image))); });
  if (!unreadable.empty()) throw InputError(unreadable[0].reason);
  return found;
}

ImageBatch Source::read_batch(std::span<const size_t> indices, const InputSettings& input) const {
  if (input.width <= 0 || input.height <= 0) fail("a batch of {} needs a size", name());
  ImageBatch batch{.pixels = Features(input.shape(), Encoding::pixel, indices.size())};
  std::vector<uint8_t> was_read(indices.size());
  batch.unreadable = read(indices, input, [&](size_t place, const Image& image) {
    std::ranges::copy(image.pixels, batch.pixels.row(place));
    was_read[place] = 1;
  });
  for (size_t place = 0; place < indices.size(); ++place) {
    if (was_read[place] == 0) continue;
    const size_t row = batch.indices.size();
    if (row != place) std::memcpy(batch.pixels.row(row), batch.pixels.row(place), batch.pixels.row_bytes());
    batch.indices.push_back(indices[place]);
  }
  batch.pixels.resize(batch.indices.size());
  return batch;
}

ImageBatch Source::read_batch(Range range, const InputSettings& input) const {
  std::vector<size_t> indices(range.size());
  std::iota(indices.begin(), indices.end(), range.begin);
  return read_batch(indices, input);
}

void Source::read_vectors(std::span<const size_t> /*indices*/, uint8_t* /*out*/) const {
  refuse("{}: holds images, not vectors", name());
}

}  // namespace hfm
