#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "hfm/kernels/isa.h"
#include "hfm/mpi/session.h"
#include "hfm/parallel/threads.h"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;  // As tests/CMakeLists.txt tells ctest.
  if (const char* forced = std::getenv("HFM_ISA"); forced != nullptr && hfm::instruction_set() != forced) {
    std::printf("skipped: this processor has no %s\n", forced);
    return kSkipped;
  }
  hfm::Session session;
  testing::InitGoogleTest(&argc, argv);
  if (hfm::run_in(session.context(2), [] { return RUN_ALL_TESTS(); }) != 0) return session.finish({1, "tests failed"});
  const bool none = testing::UnitTest::GetInstance()->test_to_run_count() == 0;
  return session.finish(none ? hfm::Failure{1, "the filter selects no test"} : hfm::Failure());
}
