#include "fuzzing.h"
#include "hfm/parallel/threads.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hfm::run_in({.threads = 1}, [&] { hfm::may_refuse([&] { hfm::fuzz(hfm::as_bytes(data, size)); }); });
  return 0;
}
