#pragma once

#include <string>

namespace hfm {

/// The instruction set that the kernels use: avx512vnni, avx512, avx2 or portable. It is the best that the processor
/// has, and no better than the variable HFM_ISA names. The first call makes the choice, so call it before Highway's
/// first dispatch.
const std::string& instruction_set();

}  // namespace hfm
