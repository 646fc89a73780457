#include "hfm/kernels/isa.h"

#include <fstream>
#include <iterator>
#include <set>

#include "support/testing.h"

namespace hfm {
namespace {

TEST(DispatchIsa, AProcessorWithByteDotsGetsThem) {
  // An emulator shows the host's /proc/cpuinfo, so its caller says what to expect.
  if (const char* expected = std::getenv("EXPECTED_ISA")) {
    EXPECT_EQ(instruction_set(), expected);
  } else if (std::getenv("HFM_ISA") == nullptr) {
    std::ifstream words("/proc/cpuinfo");
    const std::set<std::string> flags(std::istream_iterator<std::string>(words), {});
    EXPECT_EQ(has_byte_dots(),
              flags.contains("avx512_vnni") || flags.contains("avx_vnni") || flags.contains("asimddp"));
  }
  EXPECT_EQ(has_byte_dots(), instruction_set().find("vnni") != std::string::npos || instruction_set() == "dotprod");
}

}  // namespace
}  // namespace hfm
