#pragma once

// The instruction sets that Highway compiles for. Include this before any of its headers.
#define HWY_WANT_AVX3_DL
#include <hwy/detect_compiler_arch.h>
#if HWY_ARCH_X86
#define HWY_DISABLED_TARGETS (~(HWY_AVX3_DL | HWY_AVX3 | HWY_AVX2 | HWY_SSSE3))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif
#include <hwy/targets.h>

#include "hfm/kernels/isa.h"

/// The version of an exported kernel for the chosen instruction set.
#define HFM_KERNEL(name) (::hfm::instruction_set(), HWY_DYNAMIC_DISPATCH(name))
