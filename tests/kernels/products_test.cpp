#include "hfm/kernels/products.h"

#include <array>
#include <atomic>
#include <cmath>
#include <cstring>

#include "hfm/base/random.h"
#include "hfm/parallel/threads.h"
#include "support/testing.h"

namespace hfm {
namespace {

/// Random rows, with the values that they hold.
struct DrawnRows {
  std::vector<double> values;
  std::vector<uint8_t> bytes;
  Rows rows;

  DrawnRows(Element element, size_t count, size_t length, uint64_t seed, bool extreme = false)
      : values(count * length),
        bytes(values.size() * element_bytes(element)),
        rows{bytes.data(), element, count, length} {
    Random random(seed, "rows");
    for (size_t i = 0; i < values.size(); ++i) {
      if (element_bytes(element) == 1) {
        const size_t levels = element == Element::uint7 ? 128 : 256;
        const size_t level = !extreme ? random.below(levels) : i / length % 2 * (levels - 1);
        values[i] = double(level) - (element == Element::int8 ? 128 : 0);
        bytes[i] = uint8_t(int(values[i]));
      } else {
        const auto single = float(random.normal() + (extreme ? 1e5 : 0));
        values[i] = single;
        std::memcpy(&bytes[i * element_bytes(element)],
                    element == Element::float32 ? static_cast<const void*>(&single) : &values[i],
                    element_bytes(element));
      }
    }
  }
};

void expect_naive_products(const DrawnRows& a, const DrawnRows& b, Coverage coverage = Coverage::all) {
  const size_t length = a.rows.length;
  const double precision = a.rows.element == Element::float32 ? 1e-5 : a.rows.element == Element::float64 ? 1e-13 : 0;
  for (const Product product : {Product::dot, Product::squared_distance}) {
    std::vector<double> found(a.rows.count * b.rows.count, -1);
    product_matrix(product, a.rows, PackedRows(b.rows), found.data(), coverage);
    for (size_t i = 0; i < found.size(); ++i) {
      double sum = 0;
      double size = 0;
      for (size_t k = 0; k < length; ++k) {
        const double x = a.values[i / b.rows.count * length + k];
        const double y = b.values[i % b.rows.count * length + k];
        const double term = product == Product::dot ? x * y : (x - y) * (x - y);
        sum += term;
        size += std::abs(term);
      }
      ASSERT_NEAR(found[i], sum, precision * size) << "length " << length << ", result " << i;
    }
  }
}

constexpr std::array<std::pair<Element, Element>, 7> kElementPairs{{{Element::uint8, Element::uint8},
                                                                    {Element::uint8, Element::int8},
                                                                    {Element::uint8, Element::uint7},
                                                                    {Element::uint7, Element::uint7},
                                                                    {Element::uint7, Element::int8},
                                                                    {Element::float32, Element::float32},
                                                                    {Element::float64, Element::float64}}};

TEST(ProductsIsa, MatchNaiveSumsAtAwkwardSizes) {
  const std::vector<std::array<size_t, 3>> sizes{{1, 1, 1}, {7, 17, 3}, {200, 161, 10}, {13, 40, 64}, {8, 70, 4099}};
  for (const auto& [left, right] : kElementPairs) {
    for (const auto& [rows, columns, length] : sizes) {
      expect_naive_products(DrawnRows(left, rows, length, 1), DrawnRows(right, columns, length, 2));
    }
  }
}

TEST(ProductsIsa, NeitherSaturateNorOverflowNorCancel) {
  for (const auto& [left, right] : kElementPairs) {
    expect_naive_products(DrawnRows(left, 2, 150001, 1, true), DrawnRows(right, 2, 150001, 2, true));
  }
}

TEST(ProductsIsa, OneTriangleFillsASymmetricMatrix) {
  const DrawnRows drawn(Element::uint7, 500, 9, 1);
  expect_naive_products(drawn, drawn, Coverage::lower);
  std::atomic<size_t> results = 0;
  const auto count = [&](const Tile& tile) { results += tile.rows.size() * tile.columns.size(); };
  for_each_tile(Product::dot, drawn.rows, PackedRows(drawn.rows), count, Coverage::lower);
  EXPECT_LT(results, 500 * 500 * 0.7);
}

TEST(Products, WorkInsideParallelLoops) {
  parallel_for(4, [](size_t seed) {
    expect_naive_products(DrawnRows(Element::uint8, 30, 50, seed), DrawnRows(Element::uint8, 20, 50, 9));
  });
}

TEST(Products, UnpackGivesTheRowsBack) {
  for (const auto& pair : kElementPairs) {
    const DrawnRows drawn(pair.second, 19, 7, 1);
    const PackedRows packed(drawn.rows);
    std::vector<uint8_t> bytes(drawn.bytes.size());
    for (size_t row = 0; row < 19; ++row) packed.unpack(row, &bytes[row * drawn.rows.row_bytes()]);
    EXPECT_EQ(bytes, drawn.bytes);
  }
}

}  // namespace
}  // namespace hfm
