#include "fuzzing.h"
#include "parallel/threads.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const hfm::Quiet quiet;
  hfm::set_thread_count(1);
  hfm::may_refuse([&] { hfm::fuzz(hfm::as_bytes(data, size)); });
  return 0;
}
