#include "hfm/kernels/isa.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "hfm/base/error.h"
#include "hfm/base/text.h"
#include "hfm/kernels/targets.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#endif

namespace hfm {
namespace {

struct InstructionSet {
  std::string name;
  int64_t target;  ///< Highway's.
  bool byte_dots = false;
  bool has_extension = true;  ///< Whether the processor has what this needs beyond the target.
};

std::vector<InstructionSet> sets_best_first() {
#if HWY_ARCH_X86
  unsigned a = 0, b = 0, c = 0, d = 0;
  const bool avx512_vnni = __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (c & bit_AVX512VNNI) != 0;
  const bool avx_vnni = a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) != 0 && (a & (1U << 4)) != 0;
  // Highway's best target also needs VBMI and its contemporaries, which came after VNNI.
  return {{"avx512vnni", HWY_AVX3_DL, true},
          {"avx512vnni-novbmi", HWY_AVX3, true, avx512_vnni},
          {"avx512", HWY_AVX3},
          {"avx2vnni", HWY_AVX2, true, avx_vnni},
          {"avx2", HWY_AVX2},
          {"portable", HWY_STATIC_TARGET}};
#elif HWY_ARCH_ARM_A64
  return {{"dotprod", HWY_STATIC_TARGET, true, (::getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0},
          {"portable", HWY_STATIC_TARGET}};
#else
  return {{"portable", HWY_STATIC_TARGET}};
#endif
}

InstructionSet choose_set() {
  const std::vector<InstructionSet> sets = sets_best_first();
  const char* wish = std::getenv("HFM_ISA");
  auto set = wish == nullptr || *wish == 0 ? sets.begin() : std::ranges::find(sets, wish, &InstructionSet::name);
  if (set == sets.end()) {
    std::vector<std::string> names(sets.size());
    std::ranges::transform(sets, names.begin(), &InstructionSet::name);
    refuse("HFM_ISA must be one of {}, not '{}'", joined(names, ", "), wish);
  }
  set = std::find_if(set, sets.end() - 1, [](const InstructionSet& each) {
    return each.has_extension && (hwy::SupportedTargets() & HWY_TARGETS & each.target) != 0;
  });
  // The lesser targets stay allowed, since Highway's own sorting may lack the chosen one.
  hwy::GetChosenTarget().Update(hwy::SupportedTargets() & ~(set->target - 1));
  return *set;
}

const InstructionSet& chosen_set() {
  static const InstructionSet set = choose_set();
  return set;
}

}  // namespace

const std::string& instruction_set() { return chosen_set().name; }

bool has_byte_dots() { return chosen_set().byte_dots; }

}  // namespace hfm
