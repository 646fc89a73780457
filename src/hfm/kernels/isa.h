#pragma once

#include <string>

namespace hfm {

/// The instruction set that the kernels use, such as avx512vnni, avx2 or portable. It is the best that the processor
/// has, and no better than the variable HFM_ISA names. The first call makes the choice, so call it before Highway's
/// first dispatch.
const std::string& instruction_set();

/// The 32-bit lanes of its vectors.
int vector_lanes();
/// Whether it sums four products of bytes in one instruction: VNNI on x86, and the dot product extension on Arm.
bool has_byte_dots();

}  // namespace hfm
