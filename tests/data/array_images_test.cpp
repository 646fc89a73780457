#include <algorithm>

#include "hfm/data/survey.h"
#include "support/samples.h"

namespace hfm {
namespace {

/// The pixels of all images, under the mapping that training would choose.
std::vector<uint8_t> mapped_pixels(const Source& source) {
  const InputSettings input = with_mapping({}, {.width = 6, .height = 5}, source.survey());
  const Features pixels = source.read_batch(Range{0, source.size()}, input).pixels;
  return {pixels.bytes.begin(), pixels.bytes.end()};
}

TEST(ArrayImages, AListIsMappedAsTheStackIs) {
  const auto check = [&]<class T>(T unit, T offset) {
    std::vector<T> values;
    for (const uint8_t level : noise_image({4, 5, 6}).pixels) values.push_back(T(unit * T(level >> 3) + offset));
    std::vector<ArrayReader> list;
    for (size_t i = 0; i < 4; ++i) list.push_back(ArrayReader::in_memory("", &values[30 * i], {5, 6}));
    const auto stacked = mapped_pixels(*array_images(ArrayReader::in_memory("x", values.data(), {4, 5, 6})));
    EXPECT_EQ(mapped_pixels(*array_list_images("x", list)), stacked) << dtype_of<T>();
    EXPECT_GT(std::ranges::max(stacked) - std::ranges::min(stacked), 190) << dtype_of<T>();
  };
  check(uint8_t{1}, uint8_t{100});
  check(int8_t{2}, int8_t{-50});
  check(uint16_t{3}, uint16_t{30000});
  check(int64_t{1}, int64_t{1} << 40);
  check(1e-6F, 0.0F);
  check(1.0, -1e12);
}

TEST(ArrayImages, FaintImagesInMemoryAreMappedOnce) {
  Image faint = noise_image({1, 5, 6});
  for (uint8_t& pixel : faint.pixels) pixel /= 16;
  const auto array = array_images(ArrayReader::in_memory("x", faint.pixels.data(), {1, 5, 6}));
  EXPECT_EQ(mapped_pixels(*memory_source("x", {faint}, {})), mapped_pixels(*array));
  EXPECT_NE(mapped_pixels(*array), faint.pixels);
  EXPECT_EQ(mapped_pixels(*mapped_source("x", {faint}, {})), faint.pixels);
}

TEST(ArrayImages, AListMayMixSizesAndTypesAndIsNotCopied) {
  std::vector<uint8_t> grey(5 * 6, 10);
  const std::vector<float> color(3 * 7 * 9, 200);
  const auto open = [&] {
    return array_list_images(
        "list", {ArrayReader::in_memory("", grey.data(), {5, 6}), ArrayReader::in_memory("", color.data(), {3, 7, 9})},
        {.labels = {"a", "b"}});
  };
  const SharedSource source = open();
  const std::string before = source->fingerprint();
  grey[0] = 11;
  std::vector<Image> images(2);
  source->read(std::vector<size_t>{0, 1}, {}, [&](size_t place, Image image) { images[place] = std::move(image); });
  EXPECT_EQ(images[0].pixels, grey);
  EXPECT_EQ(images[1].shape, (Shape{1, 7, 9}));
  EXPECT_EQ(images[1].pixels[0], 200);
  EXPECT_NE(open()->fingerprint(), before);
  EXPECT_THAT(refusal([&] { array_list_images("list", {ArrayReader::in_memory("", grey.data(), {30})}); }),
              HasSubstr("list[0]: has 1 dimensions"));
}

TEST(ArrayImages, TakeOtherLabelsAndKeepTheirPixels) {
  const SharedSource whole = memory_source("x", {noise_image({1, 5, 6}), noise_image({1, 5, 6}, 1)}, {"a", "b"});
  const SharedSource grouped = relabelled_source(whole, {.groups = {"g", "h"}});
  const SharedSource renamed = relabelled_source(grouped, {.labels = {"c", "d"}});
  EXPECT_EQ(grouped->label(1) + renamed->label(1) + renamed->group(1), "bdh");
  EXPECT_NE(renamed->fingerprint(), grouped->fingerprint());
  EXPECT_EQ(mapped_pixels(*renamed), mapped_pixels(*whole));
  EXPECT_THAT(refusal([&] { relabelled_source(whole, {.labels = {"c"}}); }), HasSubstr("2 rows, but 1 labels"));
}

}  // namespace
}  // namespace hfm
