// An array in memory and the same array in a file take one path.

#include "hfm/base/random.h"
#include "hfm/data/vector_source.h"
#include "hfm/extractors/extract.h"
#include "hfm/model/predict.h"
#include "hfm/sources/open_source.h"
#include "hfm/train/train.h"
#include "support/testing.h"

namespace hfm {
namespace {

/// Two classes that take turns, and are bright in different halves of a row.
struct TypedArray {
  ArrayLayout layout;
  std::string bytes;
  RowFacts rows;

  TypedArray(const std::string& dtype, const std::vector<size_t>& shape) : layout(ArrayLayout::of(dtype, shape)) {
    Random random(1, "typed array");
    for (size_t row = 0; row < layout.rows(); ++row) {
      rows.labels.emplace_back(row % 2 == 0 ? "a" : "b");
      for (size_t cell = 0; cell < layout.row_values(); ++cell) {
        const bool bright = (2 * cell < layout.row_values()) == (row % 2 == 0);
        const size_t level = (bright ? 80 : 0) + random.below(40);
        append_number(bytes, bits_of(level), layout.item_bytes, layout.big_endian);
      }
    }
  }

  uint64_t bits_of(size_t level) const {
    if (layout.kind == 'b') return level > 30 ? 1 : 0;
    if (layout.kind != 'f') return level;
    const auto single = std::bit_cast<uint32_t>(float(level + 1));
    if (layout.item_bytes == 2) return (single >> 13) - (112 << 10);
    return layout.item_bytes == 4 ? single : std::bit_cast<uint64_t>(double(level + 1));
  }

  SharedSource source() const { return array_source(ArrayReader::in_memory("memory", bytes.data(), layout), rows); }
};

Recipe tiny_recipe() {
  return make_recipe("bax2007", {{"input.width", "16"},
                                 {"input.height", "16"},
                                 {"layer1.width", "8"},
                                 {"layer1.height", "8"},
                                 {"layer2.planes", "4"},
                                 {"learn.patches", "200"},
                                 {"learn.rounds", "3"},
                                 {"learn.images", "8"},
                                 {"views.count", "24"},
                                 {"views.shift", "1"}});
}

TEST(ArraysRanks, MemoryAndAFileGiveTheSameModelForEachNumberType) {
  const Context world = world_context();
  const ScratchFolder folder;
  for (const std::string dtype :
       {"|b1", "|u1", "|i1", "<u2", "<i2", ">u2", "<u4", "<i4", "<u8", "<i8", "<f2", "<f4", ">f4", "<f8"}) {
    for (const std::vector<size_t>& shape : {std::vector<size_t>{12, 20, 18}, {12, 20, 18, 3}, {12, 6}}) {
      const TypedArray array(dtype, shape);
      world.group.on_root([&] {
        write_file(folder / "x.npy", npy_header(dtype, shape) + array.bytes);
        write_file(folder / "y.txt", joined(array.rows.labels, "\n"));
      });
      const SharedSource file = open_source(world, {.paths = {folder / "x.npy"}, .labels = folder / "y.txt"});
      const Model model = train(world, array.source(), {.recipe = tiny_recipe()}).model;
      EXPECT_TRUE(model_bytes(model) == model_bytes(train(world, file, {.recipe = tiny_recipe()}).model)) << dtype;
      const auto answers = predict(world, *file, model_from_bytes(model_bytes(model)));
      for (size_t row = 0; row < answers.size(); ++row) EXPECT_EQ(answers[row].value().label, int(row % 2)) << dtype;
    }
  }
}

TEST(Arrays, MemoryIsReadWhereItLies) {
  std::vector<float> values{1, 2, 3, 4, 5, 6};
  const SharedSource source = array_source(ArrayReader::in_memory("memory", values.data(), {3, 2}));
  values[5] = 60;
  const ExtractedFeatures extracted = extract_features({}, *source, *vector_extractor(*source), 0);
  EXPECT_THAT(std::vector(extracted.features.real_row(0), extracted.features.real_row(3)),
              testing::ElementsAre(1, 2, 3, 4, 5, 60));
}

}  // namespace
}  // namespace hfm
