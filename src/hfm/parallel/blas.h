#pragma once

#include <cstddef>
#include <string>

// OpenBLAS lends a buffer to each thread that is inside it. It has a fixed number of them, and ends the process if they
// run out. If it cannot map one, it tries again for ever. It never unmaps one.

namespace hfm {

/// The address space of one buffer. Little of it is ever touched.
constexpr size_t kBlasBufferBytes = (size_t{128} << 20) + 8192;

/// The most threads that may be inside BLAS at once.
int most_blas_callers();

/// For a program that calls BLAS only inside `run_in`: frees for its callers the buffers that OpenBLAS keeps for
/// threads of its own, and maps `mapped` of them at once.
void prepare_blas_buffers(int mapped = 0);

std::string blas_version();
/// What is wrong with this build of OpenBLAS; empty if nothing is.
std::string blas_warning();

}  // namespace hfm
