#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "hfm/base/json.h"
#include "hfm/data/vector_source.h"
#include "hfm/extractors/extractor.h"

namespace hfm {
namespace {

constexpr const char* kVectorsMember = "vectors.json";

class VectorExtractor final : public Extractor {
 public:
  explicit VectorExtractor(VectorFormat format) : format_(std::move(format)) {}

  std::string_view kind() const override { return "vectors"; }
  int depth() const override { return 0; }
  Shape shape(int /*layer*/) const override { return format_.shape; }
  /// Activities stay bytes, which are smaller and faster.
  Encoding encoding(int /*layer*/) const override {
    return format_.element == Element::uint7 ? Encoding::activity : Encoding::real;
  }
  std::string fingerprint(int /*layer*/) const override { return Digest().add(description()).hex(); }
  void save(Bundle& bundle) const override { bundle.texts[kVectorsMember] = description(); }
  const VectorFormat* vector_input() const override { return &format_; }

  void check(const Source& source) const override {
    const VectorFormat* given = source.vectors();
    if (given == nullptr) refuse("{}: holds images, but the model was trained on vectors", source.name());
    if (given->shape.cells() != format_.shape.cells()) {
      refuse("{}: has {} in each row, but the model was trained on {}", source.name(),
             counted(given->shape.cells(), "feature"), format_.shape.cells());
    }
    if (!given->origin.empty() && !format_.origin.empty() && given->origin != format_.origin) {
      refuse("{}: was extracted by another model or layer than the features that this model was trained on",
             source.name());
    }
    if (given->columns.empty() || format_.columns.empty()) return;
    const auto [ours, theirs] = std::ranges::mismatch(format_.columns, given->columns);
    if (ours != format_.columns.end()) {
      refuse("{}: has the column '{}' where the model was trained on '{}'", source.name(), *theirs, *ours);
    }
  }

  Features read(const Source& source, std::span<const size_t> indices,
                std::vector<Unreadable>& /*unreadable*/) const override {
    Features rows(format_.shape, encoding(0), indices.size());
    const Element given = source.vectors()->element;
    if (given == element_of(rows.encoding)) {
      source.read_vectors(indices, rows.row(0));
    } else if (given == Element::float64) {
      read_converted<double>(source, indices, rows);
    } else if (given == Element::float32) {
      read_converted<float>(source, indices, rows);
    } else {
      read_converted<uint8_t>(source, indices, rows);
    }
    require_finite(source, indices, {rows.row(0), element_of(rows.encoding), rows.rows, rows.shape.cells()});
    return rows;
  }

  void stream(const Features& input, int /*layer*/, const RowSink& take) const override {
    take({0, input.rows}, input.row(0));
  }

 private:
  template <class Number>
  static void read_converted(const Source& source, std::span<const size_t> indices, Features& rows) {
    Buffer<Number> numbers(rows.rows * rows.shape.cells());
    source.read_vectors(indices, reinterpret_cast<uint8_t*>(numbers.data()));
    if (rows.encoding == Encoding::real) return void(std::ranges::copy(numbers, rows.real_row(0)));
    std::ranges::transform(numbers, rows.row(0), [&](double number) {
      if (number >= 0 && number <= 127 && number == std::floor(number)) return uint8_t(number);
      refuse("{}: holds {}, but the model was trained on activities, which are whole numbers from 0 to 127",
             source.name(), number);
    });
  }

  std::string description() const {
    const auto [planes, height, width] = format_.shape;
    return json_text({{"shape", {planes, height, width}},
                      {"activities", format_.element == Element::uint7},
                      {"columns", format_.columns},
                      {"origin", format_.origin}},
                     1);
  }

  VectorFormat format_;
};

}  // namespace

SharedExtractor vector_extractor(const Source& source) {
  if (source.vectors() == nullptr) refuse("{}: holds images, not vectors", source.name());
  return std::make_shared<VectorExtractor>(*source.vectors());
}

SharedExtractor load_vector_extractor(const Bundle& bundle) {
  if (!bundle.texts.contains(kVectorsMember)) refuse("it holds no {}", kVectorsMember);
  const auto description = nlohmann::json::parse(bundle.texts.at(kVectorsMember));
  const std::array<int, 3> sides = description.at("shape");
  if (std::ranges::min(sides) < 1 || double(sides[0]) * sides[1] * sides[2] > std::numeric_limits<int>::max()) {
    refuse("{} gives an impossible shape", kVectorsMember);
  }
  VectorFormat format{.shape = {sides[0], sides[1], sides[2]},
                      .element = description.at("activities") ? Element::uint7 : Element::float32,
                      .columns = description.at("columns"),
                      .origin = description.at("origin")};
  if (!format.columns.empty() && format.columns.size() != format.shape.cells()) {
    refuse("{} names {} of {} columns", kVectorsMember, format.columns.size(), format.shape.cells());
  }
  return std::make_shared<VectorExtractor>(std::move(format));
}

}  // namespace hfm
