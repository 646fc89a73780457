#include "hfm/kernels/isa.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "hfm/base/error.h"
#include "hfm/kernels/targets.h"

namespace hfm {
namespace {

struct Target {
  std::string_view name;
  int64_t bit;
};

constexpr std::array<Target, 4> kBestFirst{
    {{"avx512vnni", HWY_AVX3_DL}, {"avx512", HWY_AVX3}, {"avx2", HWY_AVX2}, {"portable", HWY_STATIC_TARGET}}};

std::string choose_target() {
  const char* wish = std::getenv("HFM_ISA");
  const auto* target = kBestFirst.begin();
  if (wish != nullptr && *wish != 0) target = std::ranges::find(kBestFirst, wish, &Target::name);
  if (target == kBestFirst.end()) refuse("HFM_ISA must be avx512vnni, avx512, avx2 or portable, not '{}'", wish);
  while (target->name != "portable" && (hwy::SupportedTargets() & HWY_TARGETS & target->bit) == 0) ++target;
  // The lesser targets stay allowed, since Highway's own sorting may lack the chosen one.
  hwy::GetChosenTarget().Update(hwy::SupportedTargets() & ~(target->bit - 1));
  return std::string(target->name);
}

}  // namespace

const std::string& instruction_set() {
  static const std::string name = choose_target();
  return name;
}

bool has_vnni() { return instruction_set() == kBestFirst.front().name; }

}  // namespace hfm
