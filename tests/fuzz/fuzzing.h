#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "hfm/base/error.h"
#include "hfm/files/files.h"

namespace hfm {

/// Each target defines this. It may refuse the bytes; a crash, a hang or any other exception is a fault.
void fuzz(std::string_view bytes);

/// The path of a file in memory that holds `bytes` until the next call.
inline Path fuzz_file(std::string_view bytes) {
  static const int descriptor = ::memfd_create("fuzz", 0);
  if (::ftruncate(descriptor, 0) != 0 || ::pwrite(descriptor, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return fmt::format("/proc/self/fd/{}", descriptor);
}

template <class Work>
void may_refuse(Work work) {
  try {
    work();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).empty()) std::abort();
  }
}

}  // namespace hfm
