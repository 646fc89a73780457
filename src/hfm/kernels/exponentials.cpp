#include "hfm/kernels/exponentials.h"

#include <algorithm>
#include <array>

#include "hfm/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hfm/kernels/exponentials.cpp"
#include <hwy/foreach_target.h>

#include "hfm/kernels/layer-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hfm::HWY_NAMESPACE {
namespace {

void exponentials(const double* values, size_t count, double rate, float* out) {
  constexpr size_t kRun = 128;
  const hn::ScalableTag<float> tag;
  const auto least = hn::Set(tag, -60.0F);
  HWY_ALIGN std::array<float, kRun> run{};
  for (size_t first = 0; first < count; first += kRun) {
    const size_t size = std::min(kRun, count - first);
    for (size_t i = 0; i < size; ++i) run[i] = float(rate * values[first + i]);
    for (size_t i = 0; i < size; i += hn::Lanes(tag)) {
      const auto exponent = hn::Load(tag, &run[i]);
      hn::Store(hn::IfThenElseZero(hn::Gt(exponent, least), decay(exponent)), tag, &run[i]);
    }
    std::copy_n(run.begin(), size, out + first);
  }
}

}  // namespace
}  // namespace hfm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hfm {

HWY_EXPORT(exponentials);

void exponentials(std::span<const double> values, double rate, float* out) {
  HFM_KERNEL(exponentials)(values.data(), values.size(), rate, out);
}

}  // namespace hfm
#endif
