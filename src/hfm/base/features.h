#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

namespace hfm {

/// Memory on a cache line, and for a large block on huge pages, which the kernel maps far faster. `std::free` frees it.
void* allocate_raw(size_t bytes);

/// Allocates on cache lines, and leaves new elements uninitialised.
template <class T>
struct RawAllocator {
  using value_type = T;
  RawAllocator() = default;
  template <class U>
  explicit RawAllocator(const RawAllocator<U>& /*other*/) {}
  T* allocate(size_t count) { return static_cast<T*>(allocate_raw(count * sizeof(T))); }
  void deallocate(T* memory, size_t /*count*/) { std::free(memory); }
  void construct(T* /*element*/) {}
  bool operator==(const RawAllocator&) const = default;
};

/// A vector of plain numbers that `resize(n)` does not clear.
template <class T>
using Buffer = std::vector<T, RawAllocator<T>>;

/// Scratch space that only ever grows.
template <class T>
T* at_least(Buffer<T>& storage, size_t size) {
  if (storage.size() < size) storage.resize(size);
  return storage.data();
}

/// The items from `begin` up to, but without, `end`.
struct Range {
  size_t begin = 0, end = 0;
  size_t size() const { return end - begin; }
};

/// The `part`-th of `parts` nearly equal shares of `count` items.
inline Range share_of(size_t count, size_t part, size_t parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

template <class T>
constexpr T divide_up(T count, T step) {
  return (count + step - 1) / step;
}

template <class T>
constexpr T round_up(T count, T step) {
  return divide_up(count, step) * step;
}

struct Shape {
  int planes = 0, height = 0, width = 0;
  size_t plane_cells() const { return size_t(height) * size_t(width); }
  size_t cells() const { return size_t(planes) * plane_cells(); }
  bool operator==(const Shape&) const = default;
};

/// How cells are stored.
enum class Encoding {
  pixel,     ///< One byte; 255 stands for 1.
  activity,  ///< One byte of seven bits; 127 stands for 1.
  real,      ///< A float.
};

inline size_t cell_bytes(Encoding encoding) { return encoding == Encoding::real ? sizeof(float) : 1; }

/// The factor that turns a stored cell into its value.
inline double scale_of(Encoding encoding) {
  return encoding == Encoding::pixel ? 1.0 / 255 : encoding == Encoding::activity ? 1.0 / 127 : 1.0;
}

/// The type of the numbers in a row. Results are those of the stored numbers: `scale_of` is not applied.
enum class Element {
  uint8,  ///< Pixels.
  uint7,  ///< Activities: bytes up to 127. Without VNNI they are faster than pixels.
  int8,   ///< Weights. For the packed side only.
  float32,
  float64,
};

inline size_t element_bytes(Element element) {
  return element == Element::float64 ? 8 : element == Element::float32 ? 4 : 1;
}

inline Element element_of(Encoding encoding) {
  return encoding == Encoding::pixel ? Element::uint8 : encoding == Encoding::real ? Element::float32 : Element::uint7;
}

/// A batch of images or of a layer's activities: rows × planes × height × width, with no padding.
struct Features {
  Shape shape;
  Encoding encoding = Encoding::pixel;
  size_t rows = 0;
  Buffer<uint8_t> bytes;

  Features() = default;
  /// The cells start uninitialised.
  Features(Shape row_shape, Encoding row_encoding, size_t count)
      : shape(row_shape), encoding(row_encoding), rows(count), bytes(count * row_bytes()) {}

  size_t row_bytes() const { return shape.cells() * cell_bytes(encoding); }
  uint8_t* row(size_t index) { return bytes.data() + index * row_bytes(); }
  const uint8_t* row(size_t index) const { return bytes.data() + index * row_bytes(); }
  float* real_row(size_t index) { return reinterpret_cast<float*>(row(index)); }
  const float* real_row(size_t index) const { return reinterpret_cast<const float*>(row(index)); }

  void resize(size_t count);
  /// Adds the rows of `more`. An empty batch takes its shape and encoding.
  void append(const Features& more);
  Features slice(Range range) const;
  Features select(std::span<const size_t> indices) const;
  /// Writes one row as the values that its cells stand for.
  void values(size_t index, float* out) const;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& shape.planes& shape.height& shape.width& encoding& rows& bytes;
  }
};

}  // namespace hfm
